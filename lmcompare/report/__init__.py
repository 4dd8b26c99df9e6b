"""Tables, plots and the page. It reads saved results only."""

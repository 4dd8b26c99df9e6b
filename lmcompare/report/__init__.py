"""This package draws the tables, the plots and the page. It reads saved results only."""

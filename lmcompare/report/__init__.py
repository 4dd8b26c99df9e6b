"""The tables, the plots and the page, which are drawn from saved results alone."""

"""These programs measure speed, memory and the coverage of intervals."""

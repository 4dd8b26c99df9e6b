"""Measurements of speed, memory and the coverage of intervals."""

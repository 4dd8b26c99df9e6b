"""This package is the relative-clause network of Miikkulainen (1990)."""

"""The relative-clause network of Miikkulainen (1990)."""

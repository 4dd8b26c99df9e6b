"""The experiments of Miikkulainen (1990)."""

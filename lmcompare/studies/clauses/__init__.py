"""This study repeats the experiments of Miikkulainen (1990)."""

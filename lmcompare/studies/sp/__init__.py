"""This study repeats the experiments of Dennis, Mehay and Yekollu (2009)."""

"""The experiments of Dennis, Mehay and Yekollu (2009)."""

"""The syntagmatic-paradigmatic model (Dennis, Mehay and Yekollu, 2009), and a variant."""

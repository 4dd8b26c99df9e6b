"""The syntagmatic-paradigmatic model of Dennis, Mehay and Yekollu (2009), and an improved variant."""

"""Multinomial logistic regression over two-sided n-gram features."""

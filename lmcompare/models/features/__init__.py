"""Multinomial logistic regressions over two-sided n-gram features."""

"""These models are multinomial logistic regressions over two-sided n-gram features."""

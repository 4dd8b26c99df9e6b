"""The two papers' experiments, written on the layers below."""

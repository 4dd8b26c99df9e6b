"""This package turns an experiment into a grid of results to make, and has workers make them."""

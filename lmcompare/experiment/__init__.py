"""From an experiment to a grid of results, and the jobs that make them."""

"""The experiment file, the grid of results to make, and the jobs and workers that make them."""

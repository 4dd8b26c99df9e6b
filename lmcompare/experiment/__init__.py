"""The experiment file, the grid of jobs, the result store and the check."""

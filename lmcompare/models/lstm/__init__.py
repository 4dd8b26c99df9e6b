"""These LSTMs learn from the run's text."""

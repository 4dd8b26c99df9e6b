"""This small Transformer learns from the run's text."""

"""Simulations that check the intervals and tests against known truths."""

"""These simulations check the intervals and tests against known truths."""

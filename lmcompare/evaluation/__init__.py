"""This package checks and audits a model's scores, and turns them into metrics with intervals.

It knows the models' contracts, and no model.
"""

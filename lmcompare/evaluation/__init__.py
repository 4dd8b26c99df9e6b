"""Checks and audits of a model's scores, and the metrics and intervals made from them.

It knows the models' contracts, and no model.
"""

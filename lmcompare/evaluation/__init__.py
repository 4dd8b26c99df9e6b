"""Slot scores, the audit and statistics. It knows the model contract and no model."""

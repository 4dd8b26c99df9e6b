"""Checked scores, the audit, metrics and the bootstrap. It knows the model contract and no model."""

"""LSTMs trained on the run's text. `model.py`, `plan.py` and `batches.py` work without PyTorch."""

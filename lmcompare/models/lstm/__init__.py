"""These LSTMs learn from the run's text. `model.py`, `plan.py` and `batches.py` need no PyTorch."""

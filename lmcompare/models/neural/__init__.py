"""The trainer of the LSTMs and the Transformer. `base` and `plan` need no PyTorch."""

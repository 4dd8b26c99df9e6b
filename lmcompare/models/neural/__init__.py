"""The LSTMs and the Transformer share this trainer. `base` and `plan` need no PyTorch."""

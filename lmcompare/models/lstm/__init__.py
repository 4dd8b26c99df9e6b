"""One-sided and two-sided LSTM language models."""

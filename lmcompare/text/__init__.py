"""The tokeniser, the vocabulary, and text as arrays of token ids."""

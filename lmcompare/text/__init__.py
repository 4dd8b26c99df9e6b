"""The tokeniser, the vocabulary, and text as arrays of word ids."""

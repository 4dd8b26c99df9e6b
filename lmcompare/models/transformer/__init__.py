"""A small left-to-right Transformer language model."""

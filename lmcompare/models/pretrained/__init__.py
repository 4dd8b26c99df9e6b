"""Pretrained Transformers from Hugging Face read text as it was typed, in pieces of their own."""

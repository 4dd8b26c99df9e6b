"""Pretrained Transformers from Hugging Face. They read text as it was typed, in pieces of their own."""

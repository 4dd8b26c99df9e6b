"""The tokens for an unknown word, and for the start and end of a sentence."""

UNK = "<unk>"
BOS = "<s>"
EOS = "</s>"

"""Files in, integer arrays out: readers, tokenising, vocabulary, splits and built-in corpora."""

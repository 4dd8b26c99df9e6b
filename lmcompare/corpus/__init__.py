"""Running text in its many formats, its splits, and the built-in corpora."""

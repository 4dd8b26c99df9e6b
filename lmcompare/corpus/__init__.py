"""Running text: its formats, its splits, and the built-in corpora."""

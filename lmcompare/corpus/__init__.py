"""This package reads running text in its many formats, splits it, and has the built-in corpora."""

"""The tasks: a module for each, and the registry. A task knows no family of models."""

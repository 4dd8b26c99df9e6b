"""The contract of a model, the registry, and a module or subpackage for each family."""

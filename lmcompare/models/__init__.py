"""The model contract, the registry, and a module or subpackage for each family."""

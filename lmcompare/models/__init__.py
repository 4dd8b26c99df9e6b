"""This package holds the contract, the registry, and a module or subpackage for each family."""

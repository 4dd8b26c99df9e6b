"""This package turns a spec into a trained model, by way of recipes, the trainer and the cache."""

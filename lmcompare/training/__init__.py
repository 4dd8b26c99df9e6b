"""From a model's name to a trained model, by way of recipes, the trainer and the cache."""

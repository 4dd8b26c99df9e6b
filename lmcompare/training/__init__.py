"""From a model's settings to a trained model: recipes, their keys, the trainer and the cache."""

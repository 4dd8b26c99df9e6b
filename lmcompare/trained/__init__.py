"""The trained model, and what it can be asked: to fill, to score and to save itself."""

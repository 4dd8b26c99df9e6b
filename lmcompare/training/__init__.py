"""The trained model: building, fitting, saving, the cache, and what it can be asked."""

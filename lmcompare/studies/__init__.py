"""The two papers' experiments and claims. No ordinary run passes through here."""

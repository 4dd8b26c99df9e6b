"""The studies test two papers' claims. No ordinary run passes through here."""

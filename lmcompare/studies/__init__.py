"""Tests of two papers' claims. No ordinary run passes through here."""

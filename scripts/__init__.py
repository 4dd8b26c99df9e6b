"""Tools for those who work on lmcompare. They are not installed with it."""

"""The release's number, in a module of its own so that any other can import it."""

__version__ = "0.4.0"

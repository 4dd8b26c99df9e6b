"""Compilation, vector instructions and threads, shared by the models and the evaluator."""

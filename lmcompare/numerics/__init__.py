"""Compiling, vector instructions, threads and memory, for the models and the evaluator."""

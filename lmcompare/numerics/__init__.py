"""The models and the evaluator share this code for compiling, vector instructions and threads."""

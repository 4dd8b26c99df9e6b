"""Items in any shape: stimuli, minimal pairs, suites and people's measures."""

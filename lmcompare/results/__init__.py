"""What a run stores, pinned results, and the check of one against the other."""

"""Back-off n-gram models are counted, smoothed and scored on arrays, and exchanged as ARPA."""

"""Back-off n-gram models: counted, smoothed and scored on arrays, and exchanged as ARPA."""

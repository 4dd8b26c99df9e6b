"""Opening files, tables and records, and fetching public data by name."""

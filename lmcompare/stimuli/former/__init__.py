"""The former reader, which only `human` still uses."""

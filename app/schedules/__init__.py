"""Jobs that repeat."""

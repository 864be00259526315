"""Stage 2: frames become connections. Compiled."""

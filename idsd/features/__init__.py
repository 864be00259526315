"""Stage 3: connections become records of attributes. Compiled."""

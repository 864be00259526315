"""Turns frames, and the rows of logs, into connections. Compiled."""

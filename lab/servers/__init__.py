"""Servers that run on a lab host until their scenario ends."""

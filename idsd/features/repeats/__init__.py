"""Lets one attempt of a SYN flood stand for many like ones."""

"""A seeded simulator of a site over weeks, with planted compromises, and a scorer for any such."""

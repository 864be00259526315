"""Helpers that every stage uses. They import no stage."""

"""Coverage-guided fuzzing of idsd's own parsers. See docs/fuzzing.md."""

"""The protocols of the three papers, one module each. docs/papers.md has the results."""

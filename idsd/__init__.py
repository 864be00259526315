"""A network intrusion detection daemon. docs/architecture.md is the map."""

__version__ = "0.1.0"

"""What idsd knows of each kind of attack: one module for a family, listed in registry.py."""

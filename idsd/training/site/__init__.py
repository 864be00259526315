"""`idsd learn`: adapts a model to one network, without labels."""

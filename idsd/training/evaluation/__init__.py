"""How well a model or a method does on labelled rows."""

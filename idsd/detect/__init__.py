"""Stage 4: a model gives each record a verdict. Needs NumPy alone."""

"""Results as text, as JSON lines and as one HTML page."""

"""`idsd report`: a period of the stores as one HTML page."""

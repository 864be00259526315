"""One small decoder for each header: check the length, read it, name the next step."""

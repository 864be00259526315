"""The state folder: incidents, their evidence and marks, in SQLite."""

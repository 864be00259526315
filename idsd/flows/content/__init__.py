"""What the payload of a connection shows: logins, shell commands, errors."""

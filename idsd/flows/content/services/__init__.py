"""Protocols of which only the login is read. service.pxd says what each module declares."""

"""Alerts go to syslog, Prometheus, EVE JSON, a webhook and the terminal."""

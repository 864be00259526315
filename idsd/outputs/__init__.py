"""Stage 6: alerts go to syslog, Prometheus, EVE JSON, the terminal and the store."""

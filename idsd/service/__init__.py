"""The stages joined into a running sensor: threads, signals and systemd."""

"""Sensors publish observations to NATS JetStream, and detectors judge them: see docs/fleet.md."""

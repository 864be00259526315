"""Scripted clients. Each acts from the host that its thread has entered."""

"""Quiet attacks, and the ordinary traffic that resembles them."""

from lab.scenarios.quiet import infrastructure, logins, lookups, neighbours, spoofing, tunnels

__all__ = ["infrastructure", "logins", "lookups", "neighbours", "spoofing", "tunnels"]

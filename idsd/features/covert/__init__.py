"""How much data a host moves in DNS names and pings, and how many missing domains it seeks."""

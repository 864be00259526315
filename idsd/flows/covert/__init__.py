"""DNS lookups and pings that may carry data or seek a server. Ordinary ones get no row."""

"""Who holds which address on the local links, and who offers routes and leases."""

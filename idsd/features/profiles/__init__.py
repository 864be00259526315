"""Host profiles: what each home host usually does, and how far a connection departs from that."""

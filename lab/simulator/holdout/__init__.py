"""A daily newspaper with its own print works, written apart from the detectors. Never train on it.

It shares the table of connections, the log writer and the scorer with the training site, and no
behaviour. Browsing, name lookups and fast polling are thinned, so that a replay takes seconds.
"""

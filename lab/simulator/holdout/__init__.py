"""An office written apart from the detectors and their training, to test them. Never train on it.

It shares the table of connections, the log writer and the scorer with the training site, and no
behaviour. Browsing and name lookups are thinned, so that a replay takes seconds.
"""

"""A daily newspaper and its print works. Some seeds train the model `hosts`, and others test it.

It shares the table of connections, the log writer and the scorer with the other site, and no
behaviour. Browsing, name lookups and fast polling are thinned, so that a replay takes seconds.
"""

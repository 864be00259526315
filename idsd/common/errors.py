class IdsdError(Exception):
    """Input or an environment that prevents the work. The message names the cause and the cure."""

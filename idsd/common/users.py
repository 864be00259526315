import os
import pwd


def current_user() -> str:
    """The name of the effective user, or the number if it has none, as in some containers."""
    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return str(os.geteuid())

from idsd.flows.state import *  # noqa: F403

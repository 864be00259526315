from idsd.flows.decode.transport import *  # noqa: F403

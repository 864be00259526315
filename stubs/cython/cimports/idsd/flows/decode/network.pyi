from idsd.flows.decode.network import *  # noqa: F403

from idsd.flows.decode.link import *  # noqa: F403

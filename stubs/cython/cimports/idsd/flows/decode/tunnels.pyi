from idsd.flows.decode.tunnels import *  # noqa: F403

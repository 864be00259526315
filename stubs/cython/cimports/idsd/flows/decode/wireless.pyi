from typing import Any

from idsd.flows.decode.wireless import *  # noqa: F403

def le16(data: Any, at: int) -> int: ...

from typing import Any, TypeAlias

Flow: TypeAlias = Any
FlowRef: TypeAlias = Any
End: TypeAlias = Any
EndRef: TypeAlias = Any

def __getattr__(constant: str) -> int: ...

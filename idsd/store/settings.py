"""The `store:` settings."""

from typing import Annotated, Literal

from msgspec import Meta, Struct


class StoreSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    max_age_days: Annotated[
        float, Meta(description="Unmarked incidents are deleted after this long.", gt=0, le=36_500)
    ] = 90
    max_megabytes: Annotated[
        float, Meta(description="The store's size, with its evidence.", ge=0.1, le=1e6)
    ] = 500
    evidence: Annotated[
        Literal["off", "headers", "payload"],
        Meta(description="What is kept of an incident's packets. Payload may hold passwords."),
    ] = "headers"
    evidence_megabytes: Annotated[
        float, Meta(description="The size of all evidence together.", ge=0, le=1e6)
    ] = 100

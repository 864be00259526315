"""The search of past connections and lookups."""

from typing import Literal

from flask import Blueprint

from idsd.common.times import past_time
from idsd.history.queries import Search, open_history
from idsd.web.parameters import chosen, entry_of, network, parsed
from idsd.web.rendering import render
from idsd.web.site import current_site

blueprint = Blueprint("history", __name__)

MAX_ROWS = 200
VIEWS: dict[str, Literal["host", "peer"] | None] = {"": None, "host": "host", "peer": "peer"}


@blueprint.get("/history")
def history_page() -> str:
    search = Search(
        address=parsed("address", network),
        name=parsed("name", lambda text: entry_of(text) or text.strip(".").lower()),
        port=parsed("port", _port),
        since=parsed("since", past_time),
        until=parsed("until", past_time),
    )
    by = chosen("by", VIEWS)
    with open_history(current_site().folders) as history:
        span, is_asked = history.span(), search != Search()
        rows = list(history.connections(search, MAX_ROWS))[::-1] if is_asked and not by else []
        sums = history.sums(search, by, MAX_ROWS) if by else []
    return render(
        "history.html",
        span=span,
        is_asked=is_asked or by,
        by=by,
        rows=rows,
        sums=sums,
        most=MAX_ROWS,
    )


def _port(text: str) -> int:
    if not (text.isdecimal() and int(text) < 65_536):
        raise ValueError(f"{text!r} is not a port from 0 to 65535")
    return int(text)

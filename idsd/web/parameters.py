"""Reads a request's parameters. A bad one raises IdsdError or BadRequest, with the cause."""

import math
from collections.abc import Callable, Mapping, Sequence
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Generic, NamedTuple, TypeVar
from urllib.parse import urlencode

from flask import request
from werkzeug.exceptions import BadRequest

from idsd.indicators.entries import entries_of, is_domain

T = TypeVar("T")

MAX_CHARACTERS = 1000


class Page(NamedTuple, Generic[T]):
    """A part of a long list."""

    items: Sequence[T]
    number: int  # from 1
    last: int


def parsed(name: str, parse: Callable[[str], T]) -> T | None:
    """None if the parameter is absent or empty."""
    text = request.values.get(name, "").strip()
    try:
        if len(text) > MAX_CHARACTERS:
            raise ValueError(f"it has over {MAX_CHARACTERS:,} characters")
        return parse(text) if text else None
    except ValueError as error:
        raise BadRequest(f"Check the field “{name}”: {error}") from None


def chosen(name: str, choices: Mapping[str, T]) -> T:
    """The first choice is the default."""

    def known(text: str) -> str:
        if text not in choices:
            raise ValueError(f"{text!r} is not one of {', '.join(filter(None, choices))}")
        return text

    return choices[parsed(name, known) or next(iter(choices))]


def entry_of(text: str) -> str | None:
    """The address, network or domain that a text names, even if it is defanged or a URL."""
    entries = entries_of(text)
    return entries[0] if len(entries) == 1 else None


def network(text: str) -> IPv4Network | IPv6Network:
    if (entry := entry_of(text)) is None or is_domain(entry):
        raise ValueError(f"{text!r} is not an address or a network")
    return ip_network(entry)


def page_of(items: Sequence[T], size: int) -> Page[T]:
    last = max(math.ceil(len(items) / size), 1)
    number = min(max(request.args.get("page", 1, int), 1), last)
    return Page(items[(number - 1) * size : number * size], number, last)


def url_with(**changes: object) -> str:
    """The current page with other parameters. None removes one."""
    values = request.args.to_dict() | {"page": None, "saved": None} | changes
    query = urlencode({name: value for name, value in values.items() if value not in (None, "")})
    return f"{request.path}?{query}" if query else request.path

"""Observations as NumPy sees them. observation.pxd explains each field."""

from enum import IntEnum, IntFlag

import numpy as np
from cython.cimports.idsd.flows.observation import (
    ANSWERED,
    CONNECTION,
    DHCP_OFFER,
    ECHO_DATA,
    MISSING_DOMAIN,
    NEIGHBOUR_ANSWER,
    NEIGHBOUR_QUESTION,
    REFUSED,
    ROUTER_OFFER,
    SHOWS_HANDSHAKE,
    SHOWS_ORIGINATOR,
    SHOWS_PACKETS,
    SHOWS_RESPONDER,
    SUBDOMAIN,
    UNANSWERED,
    UNKNOWABLE,
    observation_array,
)
from numpy.typing import NDArray

OBSERVATION = np.asarray(observation_array()).dtype
ObservationArray = NDArray[np.void]

Topic = IntEnum(
    "Topic",
    {
        "connection": CONNECTION,
        "neighbour_question": NEIGHBOUR_QUESTION,
        "neighbour_answer": NEIGHBOUR_ANSWER,
        "router_offer": ROUTER_OFFER,
        "dhcp_offer": DHCP_OFFER,
        "subdomain": SUBDOMAIN,
        "missing_domain": MISSING_DOMAIN,
        "echo_data": ECHO_DATA,
    },
)
Outcome = IntEnum(
    "Outcome",
    {"answered": ANSWERED, "refused": REFUSED, "unanswered": UNANSWERED, "unknowable": UNKNOWABLE},
)
Shows = IntFlag(
    "Shows",
    {
        "originator": SHOWS_ORIGINATOR,
        "responder": SHOWS_RESPONDER,
        "handshake": SHOWS_HANDSHAKE,
        "packets": SHOWS_PACKETS,
    },
)

_AS_BYTES = np.dtype((np.void, OBSERVATION.itemsize))


def take_rows(observations: ObservationArray, rows: NDArray[np.intp]) -> ObservationArray:
    """NumPy copies rows of plain bytes many times as fast as rows with fields."""
    return observations.view(_AS_BYTES).take(rows).view(OBSERVATION)


def join_rows(batches: list[ObservationArray]) -> ObservationArray:
    return np.concatenate([batch.view(_AS_BYTES) for batch in batches]).view(OBSERVATION)


def interleave_rows(batches: list[ObservationArray], order: NDArray[np.intp]) -> ObservationArray:
    """As `take_rows` of the joined batches, with one copy less. `order` has each row once."""
    joined, places = np.empty(len(order), _AS_BYTES), np.empty_like(order)
    places[order] = np.arange(len(order))
    for batch in batches:
        joined.put(places[: len(batch)], batch.view(_AS_BYTES))
        places = places[len(batch) :]
    return joined.view(OBSERVATION)

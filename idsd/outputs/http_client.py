"""Posts JSON to one URL. Its errors never hold the URL."""

import base64
import time
import urllib.request
from email.utils import mktime_tz, parsedate_tz
from http import HTTPStatus
from http.client import HTTPException
from typing import NamedTuple
from urllib.error import URLError
from urllib.parse import unquote_to_bytes, urlsplit

from idsd import __version__

TIMEOUT_SECONDS = 10.0
DEFAULT_RETRY_AFTER_SECONDS = 1.0  # for a 429 that names no time
MAX_RETRY_AFTER_SECONDS = 3600.0


class Reply(NamedTuple):
    status: int
    retry_after_seconds: float


class HttpClient:
    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        login, _, host = parts.netloc.rpartition("@")
        self._url = parts._replace(netloc=host).geturl()
        self._headers = {"Content-Type": "application/json", "User-Agent": f"idsd/{__version__}"}
        if login:
            token = base64.b64encode(unquote_to_bytes(login)).decode()
            self._headers["Authorization"] = f"Basic {token}"
        # No redirect handler: it would turn a POST into a GET, and report that as a success.
        # Only HTTPS takes the environment's proxy, which could otherwise read the URL.
        self._opener = urllib.request.OpenerDirector()
        if parts.scheme == "https":
            self._opener.add_handler(urllib.request.ProxyHandler())
            self._opener.add_handler(urllib.request.HTTPSHandler())
        self._opener.add_handler(urllib.request.HTTPHandler())

    def post(self, body: bytes) -> Reply:
        return self._request("POST", body)

    def probe(self) -> None:
        """Raises OSError unless the server answers. Posts nothing."""
        self._request("HEAD", None)

    def _request(self, method: str, body: bytes | None) -> Reply:
        request = urllib.request.Request(self._url, body, self._headers, method=method)
        try:
            with self._opener.open(request, timeout=TIMEOUT_SECONDS) as response:
                default = DEFAULT_RETRY_AFTER_SECONDS * (
                    response.status == HTTPStatus.TOO_MANY_REQUESTS
                )
                asked = _seconds_until(response.headers.get("Retry-After", ""))
                return Reply(response.status, min(asked or default, MAX_RETRY_AFTER_SECONDS))
        except URLError as error:
            raise OSError(getattr(error.reason, "strerror", None) or str(error.reason)) from None
        except HTTPException:
            raise OSError("it gave no valid HTTP reply") from None


def _seconds_until(retry_after: str) -> float:
    """The header is a number of seconds or a date. Gives 0 for anything else."""
    try:
        date = parsedate_tz(retry_after)
        return max(0.0, mktime_tz(date) - time.time() if date else float(retry_after))
    except (ValueError, OverflowError):
        return 0.0

"""An HTTP session that repeats a request after a failure that may be temporary."""

import re

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

_LONGEST_WAIT = 120  # seconds


class _Retry(Retry):
    def parse_retry_after(self, retry_after: str) -> float:
        """Servers also send fractions of a second. A header that cannot be read leaves the usual wait."""
        if re.fullmatch(r"\s*\d*\.\d+\s*", retry_after):
            return min(float(retry_after), _LONGEST_WAIT)
        try:
            return super().parse_retry_after(retry_after)
        except InvalidHeader:
            return 0


class _SessionWithoutNetrc(requests.Session):
    """Left alone, requests sends a login from ~/.netrc in place of our own header, or where we send none."""

    def __init__(self) -> None:
        super().__init__()
        self.auth = lambda request: request  # .netrc is consulted only if there is no `auth`

    def rebuild_auth(self, prepared_request: requests.PreparedRequest, response: requests.Response) -> None:
        """Called after a redirect, when .netrc would be consulted again."""
        prepared_request.headers.pop("Authorization", None)


def retrying_session(backoff_factor: float) -> requests.Session:
    """Makes up to three attempts when the connection fails or the status is 429 or 5xx.

    The second attempt is immediate, and the third comes after 2 × `backoff_factor` seconds. A Retry-After
    header replaces either wait, up to two minutes.
    """
    retry = _Retry(
        total=2,
        allowed_methods=("GET", "POST"),
        status_forcelist=(429, *range(500, 600)),
        backoff_factor=backoff_factor,
        retry_after_max=_LONGEST_WAIT,
        raise_on_status=False,  # return the last response, so that the caller can name its status
    )
    session = _SessionWithoutNetrc()
    adapter = HTTPAdapter(max_retries=retry)
    session.mount("http://", adapter)
    session.mount("https://", adapter)
    return session

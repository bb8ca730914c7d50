"""An HTTP session that repeats a request after a failure that may be temporary."""

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry


def retrying_session(backoff_factor: float) -> requests.Session:
    """Makes up to three attempts when the connection fails or the status is 429 or 5xx.

    The second attempt is immediate, and the third comes after 2 × `backoff_factor` seconds. A Retry-After
    header replaces either wait, up to two minutes.
    """
    retry = Retry(
        total=2,
        allowed_methods=("GET", "POST"),
        status_forcelist=(429, *range(500, 600)),
        backoff_factor=backoff_factor,
        retry_after_max=120,
        raise_on_status=False,  # return the last response, so that the caller can name its status
    )
    session = requests.Session()
    adapter = HTTPAdapter(max_retries=retry)
    session.mount("http://", adapter)
    session.mount("https://", adapter)
    return session

"""The bytes of a public set: from a mirror, the cache or its pinned commit, and always verified."""

import contextlib
import hashlib
import os
import tempfile
from pathlib import Path

import platformdirs
import requests

from beliefscope.corpus.files.catalogue import PublicSet
from beliefscope.corpus.files.retries import retrying_session
from beliefscope.errors import InputError

_MIRROR = "BELIEFSCOPE_DATA_MIRROR"
_HOST = "https://raw.githubusercontent.com"
_BACKOFF_FACTOR = 2.0  # seconds
_MAX_BYTES = 50_000_000


def fetch(public: PublicSet) -> bytes:
    url = f"{_HOST}/{public.repository}/{public.commit}/{public.path}"
    if mirror := os.environ.get(_MIRROR):
        path = Path(mirror).expanduser() / public.file
        try:
            data = path.read_bytes()
        except OSError as error:
            raise InputError(
                f"{_MIRROR} is set, but {path} cannot be read ({error.strerror}). "
                f"Save {url} there, or unset the variable to download it."
            ) from None
        if not _is_intact(data, public):
            raise InputError(f"{path} does not have the pinned SHA-256. Replace it with {url}, unchanged.")
        return data

    cached = platformdirs.user_cache_path("beliefscope") / "datasets" / f"{public.sha256}.csv"
    with contextlib.suppress(OSError):
        if _is_intact(data := cached.read_bytes(), public):
            return data
    data = _download(url, public)
    with contextlib.suppress(OSError):  # if the cache is not writable, the next run downloads the file again
        write_atomically(cached, data)
    return data


def write_atomically(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, suffix=".part", delete=False) as file:
        file.write(data)
    Path(file.name).replace(path)


def _is_intact(data: bytes, public: PublicSet) -> bool:
    return hashlib.sha256(data).hexdigest() == public.sha256


def _download(url: str, public: PublicSet) -> bytes:
    try:
        with (
            retrying_session(_BACKOFF_FACTOR) as session,
            session.get(url, stream=True, timeout=(10, 30)) as response,
        ):
            response.raise_for_status()
            data = b""
            for chunk in response.iter_content(1 << 20):
                data += chunk
                if len(data) > _MAX_BYTES:
                    break
    except requests.HTTPError:
        cause = f"HTTP {response.status_code}"
    except requests.exceptions.ChunkedEncodingError:
        cause = "the transfer was cut off"
    except requests.RequestException:
        cause = "no connection"
    else:
        if _is_intact(data, public):
            return data
        cause = "the file does not have the pinned SHA-256"
    raise InputError(
        f"Could not download {public.name}: {cause}. Try again. Or, on a machine with a network, "
        f"save {url} as FOLDER/{public.file}, then set {_MIRROR}=FOLDER."
    )

import hashlib
import time

import pytest

from beliefscope.corpus.files import download
from beliefscope.corpus.files.catalogue import PublicSet
from beliefscope.errors import InputError

BODY = b"statement,label\nTin is a metal.,1\n"
SET = PublicSet(
    "ours/tin", "tin", "ours/tin.csv", "who/what", "abc", "d/tin.csv", hashlib.sha256(BODY).hexdigest()
)
GOOD, WRONG, BUSY, HANG_UP = (200, BODY), (200, BODY.upper()), (503, b""), None
CUT_OFF = (200, BODY[:9], {"Content-Length": len(BODY)})


@pytest.fixture
def host(serve, monkeypatch, tmp_path):
    """A server that gives these answers in turn. Returns the paths that it was asked for."""

    def start(*answers):
        def answer(request):
            paths.append(request.path)
            return answers[len(paths) - 1]

        paths = []
        monkeypatch.setattr(download, "_HOST", serve(answer))
        return paths

    monkeypatch.delenv("BELIEFSCOPE_DATA_MIRROR", raising=False)
    monkeypatch.setattr(download, "_BACKOFF_FACTOR", 0)
    monkeypatch.setattr(download.platformdirs, "user_cache_path", lambda name: tmp_path / "cache")
    return start


def test_a_busy_server_is_asked_again_and_the_file_is_cached(host):
    paths = host(BUSY, BUSY, GOOD)
    assert download.fetch(SET) == download.fetch(SET) == BODY
    assert paths == ["/who/what/abc/d/tin.csv"] * 3


@pytest.mark.parametrize(("answer", "cause"), [(CUT_OFF, "cut off"), (WRONG, "SHA-256"), (BUSY, "HTTP 503")])
def test_failure_says_how_to_get_the_file_and_caches_nothing(host, tmp_path, answer, cause):
    host(answer, answer, answer)
    with pytest.raises(InputError, match=f"{cause}.*FOLDER/ours/tin.csv.*BELIEFSCOPE_DATA_MIRROR"):
        download.fetch(SET)
    assert not (tmp_path / "cache").exists()


def test_a_lost_connection_is_retried_and_retry_after_is_honoured(host):
    host(HANG_UP, (429, b"", {"Retry-After": 1}), GOOD)
    start = time.monotonic()
    assert download.fetch(SET) == BODY
    assert time.monotonic() - start >= 1


def test_a_damaged_cache_is_replaced(host, tmp_path):
    host(GOOD, GOOD)
    download.fetch(SET)
    (cached,) = tmp_path.glob("cache/*/*")
    cached.write_bytes(BODY[:-2])
    assert download.fetch(SET) == cached.read_bytes() == BODY


def test_a_mirror_replaces_the_download_and_is_verified(host, tmp_path, monkeypatch):
    paths = host()
    monkeypatch.setenv("BELIEFSCOPE_DATA_MIRROR", str(tmp_path))
    with pytest.raises(InputError, match="cannot be read"):
        download.fetch(SET)
    (tmp_path / "ours").mkdir()
    (tmp_path / SET.file).write_bytes(BODY.upper())
    with pytest.raises(InputError, match="SHA-256"):
        download.fetch(SET)
    (tmp_path / SET.file).write_bytes(BODY)
    assert download.fetch(SET) == BODY
    assert not paths

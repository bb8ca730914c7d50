import errno
import io
import os

import h5py
import numpy as np
import pytest

from beliefscope.activations import pool, shards
from beliefscope.activations.file_in_memory import FileInMemory
from beliefscope.activations.pool import Pool
from beliefscope.activations.store import ActivationStore
from beliefscope.errors import InputError
from beliefscope.sites import Site

RNG = np.random.default_rng(0)
ARRAYS = {
    "residual/0": RNG.normal(size=(30, 8)).astype("f"),
    "heads/0": RNG.normal(size=(30, 4, 3)).astype("f"),
}
KEYS = {f"id{row}": shards.row_key([row]) for row in range(30)}
ABOUT = {"model": "m", "revision": "abc", "prompt": "{statement} é", "dtype": "float32"}


def parts(arrays=ARRAYS):
    for start in range(0, 30, 10):
        ids = list(KEYS)[start : start + 10]
        yield (
            [KEYS[i] for i in ids],
            ids,
            {name: values[start : start + 10] for name, values in arrays.items()},
        )


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    monkeypatch.setattr(pool, "SHARD_BYTES", 1)


def build(folder, arrays=ARRAYS, precision="float16"):
    shards = Pool(folder / "pool")
    shards.add(parts(arrays), precision, ABOUT)
    shards.assemble(folder / "store", KEYS, list(arrays), ABOUT)
    return ActivationStore(folder / "store")


@pytest.mark.parametrize("precision", ["float16", "float32"])
def test_rows_come_back_by_id_across_shards(tmp_path, precision):
    store, rows = build(tmp_path, precision=precision), [29, 3, 3, 14]
    ids = [f"id{row}" for row in rows]
    np.testing.assert_array_equal(store.read(Site(0), ids), ARRAYS["residual/0"][rows].astype(precision))
    np.testing.assert_array_equal(store.read(Site(0, 2), ids), ARRAYS["heads/0"][rows, 2].astype(precision))
    assert store.read_layer("heads", 0, []).shape == (0, 4, 3)
    assert store.attributes == {**ABOUT, "format_version": 1}


def test_a_shard_describes_itself_and_chunks_each_head_apart(tmp_path):
    build(tmp_path)
    shard = min((tmp_path / "pool").glob("*.h5"))
    with h5py.File(shard) as file:
        assert {**ABOUT, "format_version": 1}.items() <= dict(file.attrs).items()
        assert len(file["ids"]) == 10 and file["heads/0"].chunks == (10, 1, 3)
    assert shard.samefile(tmp_path / "store" / shard.name), "on disk once"


def test_the_same_rows_give_the_same_bytes(tmp_path):
    for name in "ab":
        build(tmp_path / name)
    a, b = ({path.name: path.read_bytes() for path in (tmp_path / name / "store").iterdir()} for name in "ab")
    assert a == b


def test_a_value_beyond_float16_is_stored_wider(tmp_path):
    large = {"residual/0": ARRAYS["residual/0"].copy()}
    large["residual/0"][12, 0] = 1e6
    assert build(tmp_path, large).read(Site(0))[12, 0] == 1e6


def test_a_non_finite_value_names_its_site_and_earlier_rows_are_kept(tmp_path):
    broken = {"heads/0": ARRAYS["heads/0"].copy()}
    broken["heads/0"][25, 3, 1] = np.inf
    with pytest.raises(InputError, match=r"heads/0, head 3 .* id25"):
        build(tmp_path, broken)
    assert len(Pool(tmp_path / "pool").locate(KEYS.values(), ["heads/0"])) == 20


def test_fewer_arrays_are_served_and_more_are_not(tmp_path):
    build(tmp_path)
    assert len(Pool(tmp_path / "pool").locate(KEYS.values(), ["heads/0"])) == 30
    assert not Pool(tmp_path / "pool").locate(KEYS.values(), ["heads/0", "heads/1"])


@pytest.mark.parametrize("damage", ["truncate", "flip", "empty", "wipe"])
def test_a_damaged_shard_is_named_and_never_read(tmp_path, damage):
    store, shard = build(tmp_path), min((tmp_path / "pool").glob("*.h5"))
    with h5py.File(shard) as file:
        _, _, offset, size = file["residual/0"].id.get_chunk_info(0)
    data = bytearray(shard.read_bytes())
    data[offset] ^= 1
    wiped = data[:offset] + bytes(size) + data[offset + size :]
    shard.write_bytes({"wipe": wiped, "truncate": data[:-100], "flip": data, "empty": b""}[damage])
    with pytest.raises(InputError, match=f"{shard.name} is damaged"):
        store.read(Site(0))
    with pytest.warns(UserWarning, match=shard.name):
        assert len(Pool(tmp_path / "pool").locate(KEYS.values(), list(ARRAYS))) == 20
    np.testing.assert_array_equal(build(tmp_path).read(Site(0)), ARRAYS["residual/0"].astype("float16"))
    assert not shard.exists(), (
        "the replacement has other bytes, so DVC cannot mistake it for the damaged file"
    )


def test_a_changed_letter_in_the_index_is_noticed(tmp_path):
    shards.write_index(tmp_path, ["a"], [("x.h5", 0)], ["residual/0"], {"model": "some/model"})
    assert ActivationStore(tmp_path).attributes == {"format_version": 1, "model": "some/model"}
    index = tmp_path / "index.h5"
    index.write_bytes(index.read_bytes().replace(b"some/model", b"rome/model"))
    with pytest.raises(InputError, match="is damaged"):
        ActivationStore(tmp_path)


def test_missing_things_are_errors(tmp_path):
    store = build(tmp_path)
    for read, message in (
        (lambda: store.read(Site(1)), "does not hold residual/1"),
        (lambda: store.read(Site(0, -1)), "No head -1"),
        (lambda: store.read(Site(0), ["nobody"]), "nobody"),
    ):
        with pytest.raises(InputError, match=message):
            read()
    (tmp_path / "store" / min((tmp_path / "pool").glob("*.h5")).name).unlink()
    with pytest.raises(InputError, match="dvc pull"):
        store.read(Site(0))


def test_a_later_format_is_refused(tmp_path):
    build(tmp_path)
    with h5py.File(tmp_path / "store" / shards.INDEX, "r+") as index:
        index.attrs["format_version"] = 2
    with pytest.raises(InputError, match="format version 2"):
        ActivationStore(tmp_path / "store")


def test_without_hard_links_write_access_or_locks(tmp_path, monkeypatch):
    import fcntl

    def refuse(*_):
        raise OSError(errno.EXDEV, "no links here")

    monkeypatch.setattr(os, "link", refuse)
    store = build(tmp_path)
    held = [path.open("rb") for path in (tmp_path / "store").iterdir()]
    for file in held:
        os.fchmod(file.fileno(), 0o444)
        fcntl.flock(file, fcntl.LOCK_EX)  # a reader that asked for a lock would now fail
    assert store.read(Site(0)).shape == (30, 8)
    for file in held:
        file.close()


def test_a_file_in_memory_does_what_bytesio_does():
    rng, ours, theirs = np.random.default_rng(0), FileInMemory(50), io.BytesIO()
    for _ in range(300):
        position, data = int(rng.integers(400)), rng.bytes(int(rng.integers(1, 60)))
        ours.seek(position), theirs.seek(position)
        if rng.random() < 0.1 and position < len(theirs.getvalue()):
            ours.truncate(), theirs.truncate()
        elif rng.random() < 0.5:
            assert ours.write(data) == theirs.write(data)
        else:
            assert ours.read(len(data)) == theirs.read(len(data))
        assert ours.tell() == theirs.tell() and bytes(ours.getbuffer()) == theirs.getvalue()

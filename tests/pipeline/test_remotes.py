"""One user pushes. Another, with no model and no hub, pulls and redoes the probes. test_manual.py redoes all of them."""

from dataclasses import replace

import boto3
import numpy as np
import pytest
from moto.server import ThreadedMotoServer
from workspaces import MODEL, NO_FIGURES

import beliefscope as bs

KEYS = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_DEFAULT_REGION": "us-east-1"}


@pytest.fixture
def s3():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    url = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    client = boto3.client(
        "s3", "us-east-1", endpoint_url=url, aws_access_key_id="test", aws_secret_access_key="test"
    )
    client.create_bucket(Bucket="audits")
    yield url
    server.stop()


def share(audited, tmp_path, url, endpoint=None):
    first = replace(audited.copy(tmp_path), env=KEYS | NO_FIGURES)
    first.run("dvc", "remote", "add", "--default", "shared", url)
    if endpoint:
        first.run("dvc", "remote", "modify", "shared", "endpointurl", endpoint)
    first.run("dvc", "push")
    first.commit()
    first.run("git", "clone", "--quiet", ".", str(tmp_path / "laptop" / "clone"))
    second = replace(first, root=tmp_path / "laptop" / "clone")
    second.run("dvc", "pull")
    assert not (second.root / MODEL).exists()
    return second


def redo(laptop, changes):
    before = (laptop.root / "reports/probe_report.html").read_text()
    laptop.set(changes)
    stages = laptop.stages("exp", "run", "probe_report")
    assert not any("transformers" in laptop.trace(stage)["libraries"] for stage in stages)
    page = (laptop.root / "reports/probe_report.html").read_text()
    assert page != before and 'id="use"' not in page, "steering from the old probes must not be shown"
    return stages


@pytest.mark.slow
def test_through_a_folder(audited, tmp_path):
    laptop = share(audited, tmp_path, str(tmp_path / "remote"))
    theirs, ours = (bs.read_activations(MODEL, bs.Site(1, 2), workspace=w.root) for w in (audited, laptop))
    assert ours[0]["statement"].equals(theirs[0]["statement"]) and ours[1].shape == (len(ours[0]), 12)
    np.testing.assert_array_equal(ours[1], theirs[1])

    # With the model at hand, pulled rows count as computed.
    (laptop.root / "models").symlink_to(audited.root / "models")
    laptop.set({"extract": {"layers": [0, 2]}})
    log = laptop.run("dvc", "repro", "extract").stderr
    assert log.count(" 0 to compute") == log.count("to compute") == 6


@pytest.mark.slow
def test_through_s3(audited, tmp_path, s3):
    laptop = share(audited, tmp_path, "s3://audits/store", s3)
    assert redo(laptop, {"logic": {"probe": "mass_mean"}}) == {"logic", "probe_report"}
    assert "heads" in laptop.json(f"reports/metrics/{MODEL}/steer.json"), "steering is still current"

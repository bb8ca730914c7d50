"""benchmarks/gpu.py, on a CPU at its tiny size."""

import subprocess
import sys

import gpu
import pytest
from workspaces import ROOT

from beliefscope.lm.steering import edits

WITHOUT_DVC = """
import runpy, socket, sys
sys.modules.update(dvc=None, pydantic=None, platformdirs=None, peft=None)
socket.socket.connect = socket.getaddrinfo = None
sys.argv[1:] = ["--tiny", "--device", "cpu"]
runpy.run_path("benchmarks/gpu.py", run_name="__main__")
"""


def test_it_needs_no_network_dvc_or_pydantic():
    done = subprocess.run([sys.executable, "-c", WITHOUT_DVC], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("passes:") == 6 and "of the matrix rate" in done.stdout


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_it_fails_when_the_engine_is_wrong(monkeypatch, capsys, dtype):
    right = edits.Edit.change
    monkeypatch.setattr(edits.Edit, "change", lambda edit, x: 0.7 * right(edit, x))
    monkeypatch.setattr(gpu, "timings", lambda *_: None)
    monkeypatch.setattr(sys, "argv", ["gpu.py", "--tiny", "--device", "cpu", "--dtype", dtype])
    assert gpu.main() == 1
    failed = [line.split()[0] for line in capsys.readouterr().out.splitlines() if "FAILS" in line]
    assert failed == ["Steering", "intervene"]

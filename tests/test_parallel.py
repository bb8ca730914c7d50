import os
import subprocess
import sys
import threading

import pytest
import torch
from threadpoolctl import threadpool_limits

from beliefscope.probes import parallel
from beliefscope.probes.parallel import blas, in_parallel


def blas_threads():
    return {library["num_threads"] for library in blas().info()}


def test_calls_overlap_keep_their_order_and_leave_the_thread_counts_as_they_were():
    both_running = threading.Barrier(2, timeout=30)

    def call(item):
        both_running.wait()
        return item, blas_threads(), torch.get_num_threads()

    before = torch.get_num_threads()
    with threadpool_limits(2, "blas"):
        assert in_parallel(call, range(6), 1) == [(item, {1}, 1) for item in range(6)]
        assert blas_threads() == {2} and torch.get_num_threads() == before


@pytest.mark.parametrize(("cores", "values"), [(1, 1), (2, parallel.VALUES_AT_ONCE)])
def test_one_core_or_large_data_means_one_call_at_a_time(cores, values):
    with threadpool_limits(cores, "blas"):
        assert set(in_parallel(lambda _: threading.get_ident(), range(4), values)) == {threading.get_ident()}


def test_an_error_reaches_the_caller():
    with threadpool_limits(2, "blas"):
        with pytest.raises(ZeroDivisionError):
            in_parallel(lambda item: 1 / item, [1, 0, 2], 1)
        assert blas_threads() == {2}


def on_two_threads(script):
    """In a process of its own, because what goes wrong here cannot be undone."""
    subprocess.run(
        [sys.executable, "-c", script], env=os.environ | {"OMP_NUM_THREADS": "2"}, check=True, timeout=120
    )


def test_it_limits_torch_in_its_own_threads_and_leaves_the_users_linear_algebra_sound():
    on_two_threads("""
import torch
from beliefscope.probes.parallel import in_parallel
before = torch.get_num_threads()
assert in_parallel(lambda _: torch.get_num_threads(), range(4), 1) == [1] * 4
assert torch.get_num_threads() == before
x = torch.randn(4, 300, 256, generator=torch.Generator().manual_seed(0))
m = x.mT @ x + 10 * torch.eye(256)
assert (torch.linalg.inv(m) @ m - torch.eye(256)).abs().max() < 1e-3
""")


def test_heads_as_wide_as_gemmas_are_swept_rightly_after_the_user_sets_torchs_threads():
    on_two_threads("""
import numpy as np, torch
from beliefscope.probes.sweep import out_of_fold_logits
x, y = np.random.default_rng(0).normal(size=(300, 4, 256)).astype("f4"), np.arange(300) % 2
before = out_of_fold_logits(x, y, np.arange(300) // 2 % 3, 1.0)
torch.set_num_threads(2)
np.testing.assert_allclose(out_of_fold_logits(x, y, np.arange(300) // 2 % 3, 1.0), before, atol=0.05)
""")

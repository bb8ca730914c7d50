import threading

import pytest
import torch
from threadpoolctl import threadpool_limits

from beliefscope import parallel
from beliefscope.parallel import blas, in_parallel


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

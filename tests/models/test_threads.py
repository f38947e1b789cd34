import numpy  # noqa: F401  (it loads the library that is limited)
from threadpoolctl import threadpool_info, threadpool_limits

from unsmudge.models.core.threads import products_on_one_thread


def threads():
    return min(library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas")


def test_the_limit_is_lifted_when_the_last_of_overlapping_blocks_ends():
    with threadpool_limits(2, user_api="blas"):
        first, second = products_on_one_thread(), products_on_one_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert threads() == 1
        second.__exit__(None, None, None)
        assert threads() == 2

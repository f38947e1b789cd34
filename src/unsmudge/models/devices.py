"""Where models run."""

import os
from collections.abc import Callable
from functools import cache, wraps
from importlib.util import find_spec
from typing import Any

from unsmudge.errors import UnsmudgeError

ACCELERATOR_FACTOR = 128


@cache
def _first_process() -> int:
    return os.getpid()


def claim_process() -> None:
    """Call before any work. A fork would wait forever for the threads that JAX and Polars have started."""
    if _first_process() != os.getpid():
        raise UnsmudgeError(
            "This process was forked from one that had already used unsmudge, whose threads don't survive a fork. "
            'Start workers with multiprocessing.get_context("spawn"), or before the first fit.'
        )


def name() -> str:
    """Either "cpu", or the name of an accelerator."""
    import jax

    return str(jax.devices()[0].device_kind)


def compiled(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """`jax.jit` with products in full precision. A GPU would otherwise round their factors to three digits."""
    import jax

    @wraps(function)
    def precisely(*arguments: Any) -> Any:
        with jax.default_matmul_precision("highest"):
            return function(*arguments)

    return jax.jit(precisely, **options)


def rows_a_call(on_a_cpu: int) -> int:
    """A CPU is quickest on what fits its cache. An accelerator needs far more to outweigh the cost of a call."""
    return on_a_cpu if name() == "cpu" else on_a_cpu * ACCELERATOR_FACTOR


def run_threads_side_by_side() -> None:
    """Have each of JAX's calls run in the thread that makes it, so that several chunks can be judged at once.

    By default all calls wait in one line, and each is spread over the cores. That suits training, but not many small
    calls. These are settings of the whole process, so a script must ask for them, before JAX first runs.
    """
    if find_spec("jax_plugins"):  # an accelerator's calls are queued on the device, so these settings are not for it
        return
    import jax

    os.environ.setdefault("PJRT_NPROC", "1")
    jax.config.update("jax_cpu_enable_async_dispatch", False)

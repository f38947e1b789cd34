"""Where models run."""

ACCELERATOR_FACTOR = 32


def name() -> str:
    """Either "cpu", or the name of an accelerator."""
    import jax

    return str(jax.devices()[0].device_kind)


def rows_a_call(on_a_cpu: int) -> int:
    """A CPU is quickest on what fits its cache. An accelerator needs far more to outweigh the cost of a call."""
    return on_a_cpu if name() == "cpu" else on_a_cpu * ACCELERATOR_FACTOR

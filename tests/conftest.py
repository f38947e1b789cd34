import polars as pl
import pytest

import unsmudge
from unsmudge.lab.table_demo import dirty_orders
from unsmudge.models.masked.model import MaskedVAE


@pytest.fixture(scope="session", autouse=True)
def compiled_once(tmp_path_factory):
    """Tests fit many networks of the same few shapes, and compiling takes longer than the fits do."""
    import jax

    jax.config.update("jax_compilation_cache_dir", str(tmp_path_factory.mktemp("compiled")))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


@pytest.fixture(scope="session")
def orders():
    """Dirty orders as text, and the truth."""
    return dirty_orders(seed=3, rows=2_000)


@pytest.fixture(scope="session")
def cleaned_orders(orders):
    return unsmudge.clean(orders[0])


@pytest.fixture
def by_text(monkeypatch):
    """`unsmudge.clean` with no network, for tests of what channels and dependencies do on their own."""
    monkeypatch.setattr(MaskedVAE, "fit", lambda *_: None)

    def clean(data, **options):
        return unsmudge.clean(pl.DataFrame(data) if isinstance(data, dict) else data, **options)

    return clean


@pytest.fixture
def mend(by_text):
    """Put strays at the end of a column. Gives what `sure` leaves there, and each one's finding or None."""

    def mend(usual, *strays, name="value", **options):
        result = by_text({name: [*usual, *strays]}, **options)
        findings = {finding["row"] - len(usual): finding for finding in result.findings.to_dicts()}
        assert min(findings, default=0) >= 0, "a usual value was flagged"
        return result.cleaned[name][len(usual) :].to_list(), [findings.get(at) for at in range(len(strays))]

    return mend

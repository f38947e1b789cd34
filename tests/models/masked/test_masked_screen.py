from dataclasses import replace

import numpy as np
import pytest

from unsmudge.models.core.tabular import Layout
from unsmudge.models.masked.judge import FittedMaskedVAE
from unsmudge.models.masked.model import MaskedVAE
from unsmudge.models.masked.screen import column_groups

LAYOUT = Layout(np.array([0, 0, 0, 6, 6, 6] * 2), np.full(12, 0.01), np.zeros(12, bool))


@pytest.fixture(scope="module")
def table():
    """Six pairs of twin columns, so that only its twin can give a wrong category away."""
    rng = np.random.default_rng(0)
    half = np.hstack([rng.normal(size=(3_000, 3)), rng.integers(6, size=(3_000, 3))])
    cells = (np.hstack([half, half]) + 0.05 * rng.normal(size=(3_000, 12)) * (LAYOUT.sizes == 0)).round(2)
    wrong = (rng.random((3_000, 1)) < 0.1) & (rng.random(cells.shape) < 0.2)
    return np.where(wrong, np.where(LAYOUT.sizes, rng.integers(6, size=cells.shape), 4 * cells[::-1]), cells)


@pytest.fixture(scope="module")
def fitted(table):
    return MaskedVAE().fit(table, LAYOUT, np.random.default_rng(0), np.full(len(table), np.nan))


def test_twins_go_in_different_groups_of_one_size(table):
    groups = column_groups(table, LAYOUT)
    assert (groups[:6] != groups[6:]).all() and np.bincount(groups).tolist() == [4, 4, 4]


def test_the_first_look_spares_most_rows_and_keeps_nearly_every_finding(table, fitted, monkeypatch):
    thorough = replace(fitted, groups=None).judge(table).probability
    looked_at, judge = [], FittedMaskedVAE._judge_closely
    monkeypatch.setattr(FittedMaskedVAE, "_judge_closely", lambda *all: looked_at.extend(all[2]) or judge(*all))
    screened = fitted.judge(table).probability
    assert (thorough >= 0.5).sum() > 200 and len(looked_at) < len(table) / 2
    assert (screened == thorough)[thorough >= 0.5].mean() > 0.97 and not (screened > thorough)[screened >= 0.5].any()


def test_a_row_gets_the_same_verdict_alone(table, fitted):
    together = fitted.judge(table).probability
    np.testing.assert_array_equal([fitted.judge(table[[row]]).probability[0] for row in range(141)], together[:141])

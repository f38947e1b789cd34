import jax
import numpy as np
import pytest
from scipy import special, stats

from unsmudge.models.core.tabular import Layout
from unsmudge.models.masked.error_rates import ErrorRates
from unsmudge.models.masked.model import MaskedVAE
from unsmudge.models.masked.warp import Warp
from unsmudge.models.thesis.rvae import RVAE
from unsmudge.models.thesis.table_vae import Columns

LAYOUT = Layout(np.array([0, 3, 0, 0]), np.full(4, 0.01), np.zeros(4, bool))


def related_cells(rows, rng):
    group = rng.integers(3, size=rows)
    numbers = 2 * group[:, None] + rng.normal(0, 0.3, (rows, 3))
    return np.insert(numbers, 1, group, axis=1).round(2)


def test_the_warp_rises_and_gives_common_values_room():
    values, counts = np.arange(200.0), np.r_[300.0, np.ones(199)]
    warp = Warp.fit(values, counts, 1.0)
    middles, widths = warp.interval(np.r_[-1e3, values, 1e3])
    assert (np.diff(middles) > 0).all()
    assert widths[1] > 20 * np.median(widths)
    assert warp.backward(warp.forward(values[5:190])) == pytest.approx(values[5:190])


def test_error_rates_are_recovered_and_agree_with_enumeration():
    rng = np.random.default_rng(0)
    wrong = rng.random((20_000, 10)) < np.where(rng.random((20_000, 1)) < 0.25, 0.3, 0.01)
    seen = rng.normal(0, np.where(wrong, 20, 1))
    rates = ErrorRates().refit(np.exp((stats.norm.logpdf(seen, 0, 20) - stats.norm.logpdf(seen)).clip(max=30)), 40)
    assert list(vars(rates).values()) == pytest.approx([0.25, 0.01, 0.3], rel=0.15)

    ratios, cases = np.array([[0.1, 50.0]]), np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    classes = ((1 - rates.careless_share, rates.careful_rate), (rates.careless_share, rates.careless_rate))
    weights = sum(share * np.where(cases, rate * ratios, 1 - rate).prod(1) for share, rate in classes)
    assert rates.probability(ratios)[0] == pytest.approx(weights @ cases / weights.sum())
    assert rates.row_score(ratios)[0] == pytest.approx(-np.log(weights[0] / weights.sum()))


def test_rvaes_objective_is_the_mixtures_likelihood_less_the_kl_term():
    """At the optimal π, the bound on each cell's mixture is tight."""
    rng = np.random.default_rng(0)
    cells, model = related_cells(6, rng), RVAE(hidden=5, latent=2, embedding=3)
    columns = Columns.fit(cells, LAYOUT)
    weights, noise = model.new_weights(rng, columns), rng.normal(size=(6, 2))

    def network(name, x):
        hidden = np.maximum(x @ weights[f"{name}.0.kernel"] + weights[f"{name}.0.bias"], 0)
        return hidden @ weights[f"{name}.1.kernel"] + weights[f"{name}.1.bias"]

    numbers, codes = stats.zscore(cells[:, [0, 2, 3]]), cells[:, 1].astype(int)
    mean, log_variance = np.hsplit(network("encoder", np.hstack([numbers, weights["embeddings"][0, codes]])), 2)
    means, logits = np.hsplit(network("decoder", mean + np.exp(log_variance / 2) * noise), 2)
    clean = np.column_stack([stats.norm.pdf(numbers, means), special.softmax(logits, 1)[np.arange(6), codes]])
    outlier = np.column_stack([stats.norm.pdf(numbers, 0, 2), np.full(6, 1 / 3)])
    kl = 0.5 * (np.exp(log_variance) + mean**2 - 1 - log_variance).sum(1)
    expected = kl - np.log(0.95 * clean + 0.05 * outlier).sum(1)
    assert jax.jit(lambda: model.loss(columns, weights, columns.rows(cells), noise))() == pytest.approx(
        expected, rel=1e-4
    )


@pytest.mark.parametrize("model", [MaskedVAE(), RVAE(epochs=200, hidden=64, learning_rate=5e-3)])
def test_a_model_learns_to_find_and_repair_errors_among_missing_values(model):
    rng = np.random.default_rng(0)
    truth = related_cells(1_000, rng)
    cells = truth.copy()
    cells[:15, 0] += 9
    cells[15:30, 1] = (cells[15:30, 1] + 1) % 3
    cells[30:][rng.random((970, 4)) < 0.05] = np.nan
    fitted = model.fit(cells, LAYOUT, rng, np.full(1_000, np.nan))
    verdict = model.restore(LAYOUT, fitted.state()).judge(cells)
    assert (verdict.probability[:15, 0] > 0.5).mean() > 0.9
    assert (verdict.probability[30:] > 0.5).mean() < 0.01
    if isinstance(model, MaskedVAE):
        assert np.abs(verdict.estimate[:15, 0] - truth[:15, 0]).mean() < 0.5
        assert verdict.estimate[15:30, 1].tolist() == truth[15:30, 1].tolist()

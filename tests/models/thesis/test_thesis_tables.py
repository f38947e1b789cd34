"""Each objective against the same equations in NumPy and SciPy, and each model on planted errors."""

from dataclasses import replace
from functools import partial

import jax
import numpy as np
import polars as pl
import pytest
from scipy import optimize, special, stats
from sklearn.metrics import average_precision_score

import unsmudge
from unsmudge import UnsmudgeError, models
from unsmudge.models.core.tabular import Layout
from unsmudge.models.thesis.table_vae import Columns

LAYOUT = Layout(np.array([0, 0, 3, 2]), np.full(4, 0.01), np.zeros(4, bool))
TINY = {"hidden": 5, "latent": 2, "embedding": 3}
RNG = np.random.default_rng(0)
CELLS = np.column_stack([RNG.normal(3, 2, (6, 2)), [0, 1, 2, 2, 1, 0], [0, 1, 1, 0, 0, 1]])
NUMBERS, CODES, NOISE = stats.zscore(CELLS[:, :2]), CELLS[:, 2:].astype(int), RNG.normal(size=(6, 2))
COLUMNS = Columns.fit(CELLS, LAYOUT)


def network(weights, name, x):
    hidden = np.maximum(x @ weights[f"{name}.0.kernel"] + weights[f"{name}.0.bias"], 0)
    return hidden @ weights[f"{name}.1.kernel"] + weights[f"{name}.1.bias"]


def inputs(weights):
    return [NUMBERS[:, :1], NUMBERS[:, 1:], *(weights["embeddings"][at, CODES[:, at]] for at in range(2))]


def log_likelihood(output):
    categories = [
        special.log_softmax(part, 1)[range(6), CODES[:, at]] for at, part in enumerate(np.hsplit(output, [2, 5])[1:])
    ]
    return np.column_stack([stats.norm.logpdf(NUMBERS, output[:, :2]), *categories])


def elbo_terms(weights, noise=NOISE):
    mean, log_variance = np.hsplit(network(weights, "encoder", np.hstack(inputs(weights))), 2)
    output = network(weights, "decoder", mean + np.exp(log_variance / 2) * noise)
    return log_likelihood(output), 0.5 * (np.exp(log_variance) + mean**2 - 1 - log_variance).sum(1)


def weights_and_loss(model):
    weights = model.new_weights(np.random.default_rng(1), COLUMNS)
    return weights, jax.jit(partial(model.loss, COLUMNS))(weights, COLUMNS.rows(CELLS), NOISE)


def test_the_vaes_objective_is_the_negative_elbo():
    weights, loss = weights_and_loss(models.VAE(**TINY))
    likelihood, kl = elbo_terms(weights)
    assert loss == pytest.approx(kl - likelihood.sum(1), rel=1e-4)


def test_vae_l2_descends_the_summed_loss_plus_half_the_weighted_squares():
    """Adam's first step is the rate times the sign of the gradient, which finite differences give."""
    model, rng = models.VAEL2(**TINY, epochs=1, l2=7.0), np.random.default_rng(1)
    start = {name: array.astype(float) for name, array in model.new_weights(rng, COLUMNS).items()}
    order = rng.permutation(6)
    noise = rng.standard_normal((6, 2), np.float32)[np.argsort(order)]

    def objective(kernel):
        likelihood, kl = elbo_terms(start | {"decoder.1.kernel": kernel.reshape(5, -1)}, noise)
        return kl.sum() - likelihood.sum() + 7.0 / 2 * np.square(kernel).sum()

    before = start["decoder.1.kernel"].ravel()
    after = model.fit(CELLS, LAYOUT, np.random.default_rng(1), None).weights["decoder.1.kernel"].ravel()
    assert after - before == pytest.approx(-1e-3 * np.sign(optimize.approx_fprime(before, objective)), rel=1e-2)


def test_rvae_avis_objective_takes_pi_from_its_network():
    weights, loss = weights_and_loss(models.RVAEAVI(**TINY))
    (clean, kl), pi = elbo_terms(weights), special.expit(network(weights, "pi", np.hstack(inputs(weights))))
    outlier = np.column_stack([stats.norm.logpdf(NUMBERS, 0, 2), np.tile(-np.log([3, 2]), (6, 1))])
    cells = pi * clean + (1 - pi) * outlier - special.rel_entr(pi, 0.95) - special.rel_entr(1 - pi, 0.05)
    assert loss == pytest.approx(kl - cells.sum(1), rel=1e-4)


def test_condpreds_objective_is_the_pseudo_likelihood():
    weights, loss = weights_and_loss(models.CondPred(hidden=(5,), embedding=3))
    outputs = []
    for at, size in enumerate([1, 1, 3, 2]):
        own = {name: array[at] for name, array in weights.items() if name != "log_variance"}
        others = [part * (place != at) for place, part in enumerate(inputs(own))]
        outputs.append(network(own, "predictor", np.hstack(others))[:, :size])
    assert loss == pytest.approx(-log_likelihood(np.hstack(outputs)).sum(1), rel=1e-4)


def test_deep_rpcas_autoencoder_fits_numbers_and_one_hot_categories():
    model = models.DeepRPCA(hidden=5, latent=2)
    weights = model.new_weights(np.random.default_rng(1), COLUMNS)
    flat = np.hstack([NUMBERS, np.eye(3)[CODES[:, 0]], np.eye(2)[CODES[:, 1]]])
    loss = jax.jit(lambda rows: model.loss(COLUMNS, weights, COLUMNS.one_hot(rows))[0])(COLUMNS.rows(CELLS))
    expected = -log_likelihood(network(weights, "decoder", network(weights, "encoder", flat))).sum(1).mean()
    assert loss == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(("norm", "order"), [("l1", 1), ("l21", 2)])
def test_deep_rpcas_errors_minimise_the_penalised_distance(norm, order):
    residuals = np.array([[2.0, -0.3, 1.0], [0.1, 0.2, -0.1]])
    found = jax.jit(models.DeepRPCA(sparsity=0.5, norm=norm).errors)(residuals, 0 * residuals)

    def objective(errors, residual):
        return np.square(residual - errors).sum() / 2 + 0.5 * np.linalg.norm(errors, order)

    best = [optimize.minimize(objective, 0 * own, (own,), "Powell", tol=1e-10).x for own in residuals]
    assert np.asarray(found) == pytest.approx(np.array(best), abs=1e-3)


def test_rvaes_likelihood_score_is_the_negative_log_likelihood_at_the_posterior_mean():
    model = models.RVAE(**TINY, scoring="likelihood")
    weights = model.new_weights(np.random.default_rng(1), COLUMNS)
    cells, rows, _ = jax.jit(partial(model.score, COLUMNS))(weights, COLUMNS.rows(CELLS))
    surprise = -elbo_terms(weights, 0)[0]
    assert rows == pytest.approx(surprise.sum(1), rel=1e-4)
    assert np.ptp(cells - surprise, axis=0) == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize("kept", [[0, 1], [2, 3], [0]])
@pytest.mark.parametrize(
    "model", [models.RVAE(inference="two-stage"), models.RVAEAVI(), models.CondPred(), models.DeepRPCA()]
)
def test_a_table_may_lack_numbers_or_categories(model, kept):
    columns = Columns.fit(CELLS[:, kept], Layout(*(part[kept] for part in vars(LAYOUT).values())))
    weights = model.new_weights(np.random.default_rng(0), columns)
    cells, rows, _ = jax.eval_shape(partial(model.score, columns), weights, columns.rows(CELLS[:, kept]))
    assert (cells.shape, rows.shape) == ((6, len(kept)), (6,))


@pytest.fixture(scope="module")
def table():
    """Three groups that every column tells apart; 20 numbers are far out, and some other cells are missing."""
    rng = np.random.default_rng(0)
    group = rng.integers(3, size=600)
    truth = (3 * group[:, None] + rng.normal(0, 0.3, (600, 5))).round(2)
    numbers = truth.copy()
    numbers[:20, 0] = np.where(group[:20] == 0, 9, -4) + rng.normal(0, 1, 20).round(2)
    numbers[100::9, 2] = np.nan
    return pl.DataFrame(numbers, list("abcde")).with_columns(group=np.array(["x", "y", "z"])[group]), truth


SMALL = {"hidden": 32, "latent": 1, "learning_rate": 0.01}


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("vae", SMALL | {"epochs": 30}),
        ("vae-l2", SMALL),
        ("rvae-avi", SMALL | {"epochs": 150}),
        ("deep-rpca", SMALL | {"rounds": 3}),
        ("condpred", {"hidden": "[16]", "embedding": 4, "epochs": 30, "learning_rate": 0.01}),
    ],
)
def test_a_model_learns_and_gives_the_same_after_saving(table, tmp_path, name, settings):
    dirty, truth = table
    result = unsmudge.clean(dirty, model=name, settings=settings)
    assert average_precision_score(np.arange(600) < 20, result.cell_probability[:, 0]) > 0.8
    assert np.square(result.suggested["b"].to_numpy() - truth[:, 1]).mean() < 0.1 * truth[:, 1].var()
    result.cleaner.save(tmp_path / "model")
    again = unsmudge.load(tmp_path / "model").clean(dirty[::-1])
    assert again.cell_probability[::-1].tolist() == result.cell_probability.tolist()


def test_pseudo_gibbs_repairs_and_does_not_depend_on_a_rows_place(table):
    (dirty, truth), layout = table, Layout(np.array([0] * 5 + [3]), np.full(6, 0.01), np.zeros(6, bool))
    cells = dirty.with_columns(pl.col("group").rank("dense") - 1).to_numpy()
    fitted = models.RVAE(**SMALL, epochs=150).fit(cells, layout, np.random.default_rng(0), None)
    one, two = (replace(fitted, model=replace(fitted.model, inference=name)) for name in ("one-stage", "two-stage"))
    first, second = one.judge(cells), two.judge(cells)
    assert average_precision_score(np.arange(600) < 20, first.probability[:, 0]) > 0.8
    assert second.probability == pytest.approx(first.probability, abs=1e-4)
    assert np.median(np.abs(second.estimate[:20, 0] - truth[:20, 0])) < 0.6
    assert not np.allclose(first.estimate, second.estimate)
    assert two.judge(cells[::-1][:50]).estimate.tolist() == second.estimate[::-1][:50].tolist()


def test_clsvae_finds_and_undoes_a_recurring_fault_in_a_table(table, tmp_path):
    frame, truth = table
    faulty = np.arange(600) % 4 == 0
    dirty = frame.with_columns(a=truth[:, 0], b=np.where(faulty, truth[:, 1] + 5, truth[:, 1]).round(2))
    trusted = {row: "dirty" if faulty[row] else "clean" for row in range(40)}
    result = unsmudge.clean(dirty, model="clsvae", trusted=trusted, repair="likely")
    assert average_precision_score(faulty[40:], result.row_score[40:]) > 0.95
    flagged = result.cell_probability >= 0.5
    assert flagged[faulty, 1].mean() > 0.85
    assert flagged.sum() - flagged[faulty, 1].sum() < 30
    assert np.median(np.abs(result.cleaned["b"].to_numpy() - truth[:, 1])[faulty]) < 0.6
    result.cleaner.save(tmp_path / "model")
    assert unsmudge.load(tmp_path / "model").clean(dirty).row_score.tolist() == result.row_score.tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "gan"}, "no model 'gan'.*rvae-avi, deep-rpca, condpred"),
        ({"model": "ccvae"}, "is for images.*vae-l2, rvae"),
        ({"model": "clsvae"}, "--trusted.*auto, vae, vae-l2"),
        ({"model": "rvae", "settings": {"inference": "gibbs"}}, "map, one-stage, two-stage"),
        ({"model": "deep-rpca", "settings": {"norm": "l2"}}, "l21, l1"),
        ({"model": "vae", "settings": {"batch_size": 0}}, "above 0"),
    ],
)
def test_a_model_that_cannot_run_says_what_would(table, options, message):
    with pytest.raises(UnsmudgeError, match=message):
        unsmudge.clean(table[0], **options)

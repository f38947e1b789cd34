"""Each objective against the same equations in NumPy and SciPy, and each model on planted marks."""

from functools import partial

import jax
import numpy as np
import pytest
from scipy import integrate, stats
from scipy.special import expit
from sklearn.metrics import average_precision_score

import unsmudge
from unsmudge import UnsmudgeError, models
from unsmudge.models.core.observation import Observation
from unsmudge.models.thesis import clsvae
from unsmudge.models.thesis.image_vae import ImageBatch

RNG = np.random.default_rng(0)
ROWS, NOISE, BINARY = RNG.integers(0, 2, (4, 3)).astype(float), RNG.normal(size=(4, 2)), Observation(binaries=3)
TINY = {"hidden": (5,), "latent": 2}
ETA = 0.7
ONE_OF_EACH = ImageBatch(ROWS, np.eye(4)[0], np.eye(4)[1], NOISE, ETA)


def network(weights, name, *inputs):
    x = np.concatenate([np.atleast_1d(part) for part in inputs])
    hidden = np.maximum(x @ weights[f"{name}.0.kernel"] + weights[f"{name}.0.bias"], 0)
    return hidden @ weights[f"{name}.1.kernel"] + weights[f"{name}.1.bias"]


def posterior(weights, row, *label):
    mean, log_variance = np.split(network(weights, "encoder", ROWS[row], *label), 2)
    return mean, np.exp(log_variance / 2)


def kl(mean, deviation, prior_mean=0.0, prior=1.0):
    return np.sum(np.log(prior / deviation) + (deviation**2 + (mean - prior_mean) ** 2) / (2 * prior**2) - 0.5)


def pixels(weights, row, code, *label):
    return stats.bernoulli.pmf(ROWS[row], expit(network(weights, "decoder", code, *label)))


def elbo(weights, row, to_encoder=(), to_decoder=(), prior=1.0, mixture=lambda clean: clean):
    mean, deviation = posterior(weights, row, *to_encoder)
    likelihood = mixture(pixels(weights, row, mean + deviation * NOISE[row], *to_decoder))
    return np.log(likelihood).sum() - ETA * kl(mean, deviation, 0, prior)


def weights_and_loss(model, batch=ONE_OF_EACH, **changes):
    weights = model.new_weights(BINARY, np.random.default_rng(1)) | changes
    return weights, float(jax.jit(partial(model.loss, BINARY))(weights, batch))


@pytest.mark.parametrize(
    ("model", "mixture"),
    [
        (models.ImageVAE(**TINY), lambda clean: clean),
        (models.ImageVAEL2(**TINY), lambda clean: clean),
        (models.ImageRVAE(**TINY), lambda clean: 0.95 * clean + 0.05 * 0.5),
    ],
)
def test_an_unsupervised_objective_is_the_negative_elbo(model, mixture):
    weights, loss = weights_and_loss(model)
    assert loss == pytest.approx(-np.mean([elbo(weights, row, mixture=mixture) for row in range(4)]), rel=1e-4)


def test_cvaes_objective_conditions_both_halves_on_the_label():
    labels = np.array([1.0, 0, 0, 1])
    weights, loss = weights_and_loss(models.CVAE(**TINY), ImageBatch(ROWS, labels, 1 - labels, NOISE, ETA))
    assert loss == pytest.approx(
        -np.mean([elbo(weights, row, [y], [y], 0.2) for row, y in enumerate(labels)]), rel=1e-4
    )


@pytest.mark.parametrize(
    ("model", "given_label"),
    [
        (models.M2(**TINY, beta=3), lambda weights, row, y: elbo(weights, row, [y], [y])),
        (models.VAEGMM(**TINY, beta=3), lambda weights, row, y: elbo(weights, row, [y], prior=0.6 if y else 5)),
    ],
)
def test_a_semi_supervised_objective_sums_over_unknown_labels(model, given_label):
    weights, loss = weights_and_loss(model)
    pi = [expit(network(weights, "classifier", row)[0]) for row in ROWS]
    bounds = [given_label(weights, 0, 1) + ETA * np.log(0.6), given_label(weights, 1, 0) + ETA * np.log(0.4)]
    for row in (2, 3):
        q = [1 - pi[row], pi[row]]
        bounds.append(np.dot(q, [given_label(weights, row, y) for y in (0, 1)]) - ETA * stats.entropy(q, [0.4, 0.6]))
    assert loss == pytest.approx(-np.mean(bounds) - 3 * np.log([pi[0], 1 - pi[1]]).mean(), rel=1e-4)


def test_ccvaes_objective_matches_numerical_integration():
    prior_means, prior_deviations = {1: 0.5, 0: -1.0}, {1: 0.8, 0: 1.5}
    weights, loss = weights_and_loss(
        models.CCVAE(**TINY, beta=3), prior_mean=np.array([0.5, -1]), prior_log_variance=2 * np.log([0.8, 1.5])
    )

    def label_given_code(y, first):
        return stats.bernoulli.pmf(y, expit(first * weights["classifier.kernel"][0, 0] + weights["classifier.bias"][0]))

    def terms(row, y):
        mean, deviation = posterior(weights, row)
        code = mean + deviation * NOISE[row]
        divergence = kl(mean, deviation, np.array([prior_means[y], 0]), np.array([prior_deviations[y], 1]))
        q, grid = label_given_code(y, code[0]), np.linspace(-12, 12, 2001)
        given_image = integrate.simpson(label_given_code(y, grid) * stats.norm.pdf(grid, mean[0], deviation[0]), grid)
        return q, given_image, np.log(pixels(weights, row, code)).sum() - ETA * divergence - np.log(q)

    expected = 0
    for row, y in ((0, 1), (1, 0)):
        q, given_image, bound = terms(row, y)
        expected -= (q / given_image * bound + np.log([0.4, 0.6][y])) / 4 + 3 * np.log(given_image) / 2
    for row, y in ((2, 0), (2, 1), (3, 0), (3, 1)):
        q, _, bound = terms(row, y)
        expected -= q * (bound + np.log([0.4, 0.6][y])) / 4
    assert loss == pytest.approx(expected, rel=1e-4)


def test_clsvae_nodc_lacks_just_the_distance_correlation():
    sizes, losses = {"hidden": (4,), "clean_size": 2, "dirty_size": 1, "beta": 3, "warm_up_epochs": 0, "epochs": 1}, []
    for model in (models.ImageCLSVAE(**sizes, correlation_penalty=5), models.ImageCLSVAENoDC(**sizes)):
        weights = model.new_weights(BINARY, np.random.default_rng(1))
        batch = clsvae.Batch(ROWS, *np.eye(4)[:2], np.zeros((4, 4)), 1.0, ETA, model.correlation_penalty)
        losses.append(float(jax.jit(partial(model.loss, BINARY))(weights, batch)[0]))
    codes = [
        np.array([network(weights, name, row)[:size] for row in ROWS]) for name, size in (("clean", 2), ("dirty", 1))
    ]
    centring = np.eye(4) - 1 / 4
    a, b = (centring @ np.linalg.norm(z[:, None] - z, axis=-1) @ centring for z in codes)
    correlation = np.sqrt((a * b).sum() / np.linalg.norm(a) / np.linalg.norm(b))
    assert losses[0] - losses[1] == pytest.approx(5 * correlation, rel=1e-2)


def test_the_iwae_bound_approaches_the_integral():
    model = models.ImageVAE(hidden=(5,), latent=1)
    weights, grid = model.new_weights(BINARY, np.random.default_rng(1)), np.linspace(-7, 7, 141)
    joint = [[pixels(weights, row, code).prod() for code in grid] * stats.norm.pdf(grid) for row in range(4)]
    found = model.log_evidence(BINARY, weights, ROWS, np.random.default_rng(0), draws=20_000)
    assert found == pytest.approx(np.log(integrate.simpson(joint, grid)), abs=0.03)


@pytest.fixture(scope="module")
def marked():
    """Noisy ramps of random slope. One in eight has a bright patch."""
    rng = np.random.default_rng(0)
    ramps = rng.uniform(-1, 1, (256, 1, 1)) * np.linspace(-50, 50, 6)
    clean = np.rint(90 + ramps + rng.normal(0, 4, (256, 6, 6))).astype(np.uint8)
    dirty, is_dirty = clean.copy(), np.arange(256) % 8 == 0
    dirty[is_dirty, :2, 2:4] = 250
    return clean, dirty, is_dirty


SMALL = {"hidden": (24,), "epochs": 150, "learning_rate": 0.005}


@pytest.mark.parametrize(
    ("name", "labels", "settings"),
    [
        ("vae", 0, {"latent": 1, "hidden": ()}),
        ("vae-l2", 0, {"latent": 1, "l2": 20}),
        ("rvae", 0, {"latent": 1}),
        ("cvae", 256, {"latent": 2}),
        ("m2", 40, {"latent": 2}),
        ("vaegmm", 40, {"latent": 2}),
        ("ccvae", 40, {"latent": 3, "beta": 500}),
        ("clsvae-nodc", 40, {"clean_size": 1, "beta": 100}),
    ],
)
def test_a_model_learns_and_gives_the_same_after_saving(marked, tmp_path, name, labels, settings):
    clean, dirty, is_dirty = marked
    trusted = {row: "dirty" if is_dirty[row] else "clean" for row in range(labels)} or None
    cleaner = unsmudge.clean(dirty, model=name, settings=SMALL | settings, trusted=trusted).cleaner
    cleaner.save(tmp_path / "model")
    # Changed by one level, the images are no longer those that the labels name.
    result, again = (one.clean(dirty + 1, repair="likely") for one in (cleaner, unsmudge.load(tmp_path / "model")))
    assert again.row_score.tolist() == result.row_score.tolist()
    redrawn = cleaner.fitted.reader.repair(dirty[..., None], np.ones((256, 1)), 0.5)[..., 0].astype(float)
    assert np.square(redrawn - clean)[~is_dirty].mean() < 0.4 * clean.var(0).mean()
    if name != "vae":
        assert average_precision_score(is_dirty, result.row_score) > 0.8
    if name in ("rvae", "cvae", "ccvae", "clsvae-nodc"):
        assert np.abs(redrawn - clean)[dirty != clean].mean() < 80


def test_a_model_without_its_labels_says_what_would_work(marked):
    with pytest.raises(UnsmudgeError, match=r"ccvae needs.*--trusted.*auto, vae, vae-l2, rvae"):
        unsmudge.clean(marked[1], model="ccvae")
    with pytest.raises(UnsmudgeError, match=r"254 have none.*clsvae"):
        unsmudge.clean(marked[1], model="cvae", trusted={0: "dirty", 1: "clean"})
    with pytest.raises(UnsmudgeError, match=r"is for tables.*vaegmm"):
        unsmudge.clean(marked[1], model="condpred")

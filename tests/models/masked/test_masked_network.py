import jax
import numpy as np
import optax
import pytest
from scipy import special, stats

from unsmudge.models.core.adamw import MEMORY, AdamW
from unsmudge.models.masked import distributions, network
from unsmudge.models.masked.descent import Batch, Smoother, gradient
from unsmudge.models.masked.predictor import Predictor


def random_network(sizes, rng, rows=5, width=16):
    wiring = network.Wiring(np.array(sizes))
    shares = [np.full(size, 1 / max(size, 1)) for size in sizes]
    weights = network.new_network(rng, wiring, shares, width, 4)
    weights = {name: array + rng.normal(0, 0.2, array.shape) for name, array in weights.items()}
    return wiring, weights, rng.uniform(0.1, 2.9, (rows, len(sizes), 3)).astype(np.float32), shares


def log_likelihood(wiring, weights, code, features):
    outputs = network.outputs_from(weights, network.decode(weights, code))
    return np.concatenate([fit.log_likelihood for fit in wiring.fits(outputs, features)]).T


@pytest.mark.parametrize("place", [0.3, -2.0, 60.0])
def test_the_logistic_mixture_is_scipys(place):
    logits, means, scales = np.array([[0.1, -1, 2], [0, 1, -1], [0.5, 1, 0.2]])
    mass = stats.logistic.sf(place - 0.05, means, scales) - stats.logistic.sf(place + 0.05, means, scales)
    parameters = np.array([logits, means, np.log(scales)], np.float32)[None, ..., None]
    found = distributions.logistic_mixture(np.float32([[place]]), np.float32([[0.1]]), parameters)
    assert found.log_likelihood.item() == pytest.approx(np.log(special.softmax(logits) @ mass), rel=1e-4)


def test_each_column_of_categories_has_its_own_softmax():
    logits = np.random.default_rng(0).normal(size=(5, 1))
    found = distributions.categorical(np.array([[1], [2]]), logits, np.array([2, 3])).log_likelihood
    assert found[:, 0] == pytest.approx([special.log_softmax(logits[:2, 0])[1], special.log_softmax(logits[2:, 0])[2]])


@pytest.mark.parametrize("sizes", [[0, 0, 3, 5], [0], [4, 3]])
def test_the_gradient_is_the_slope_of_the_loss(sizes):
    rng = np.random.default_rng(0)
    wiring, weights, features, shares = random_network(sizes, rng)
    smoothed, visible = Smoother(wiring, shares, np.array(sizes) == 3), rng.random(features.shape[:2]) < 0.6
    batch = Batch(
        features[::-1], visible, features, ~visible, rng.normal(-2, 1, visible.shape), rng.normal(size=(5, 4))
    )

    def loss(raw):
        own = smoothed(raw)
        mean, log_variance = network.posterior(own, network.encode(own, wiring.inputs(batch.shown, visible)))
        clean = log_likelihood(wiring, own, mean + np.exp(log_variance / 2) * batch.noise.T, features)
        kl = (np.exp(log_variance) + mean**2 - 1 - log_variance).sum() / 2
        return (0.3 * kl - np.logaddexp(clean, batch.log_error)[batch.asked].sum()) / 5

    slopes = smoothed(gradient(wiring, smoothed(weights), batch, 0.3)[0])
    for name, array in weights.items():
        nudge = 1e-6 * rng.normal(size=array.shape)
        rise = (loss(weights | {name: array + nudge}) - loss(weights | {name: array - nudge})) / 2
        assert (slopes[name] * nudge).sum() == pytest.approx(rise, rel=1e-4, abs=1e-11), name


def test_adamw_takes_the_steps_that_optax_takes():
    rng = np.random.default_rng(0)
    weights = {"a.bias": rng.random(3, np.float32), "a.kernel": rng.random((2, 3), np.float32)}
    ours, theirs = (
        AdamW(weights, 0.5),
        optax.adamw(0.1, b2=MEMORY, weight_decay=0.5, mask={"a.bias": False, "a.kernel": True}),
    )
    state, update = theirs.init(weights), jax.jit(theirs.update)
    for _ in range(5):
        slopes = {name: rng.standard_normal(array.shape, np.float32) for name, array in weights.items()}
        ours.step(slopes, 0.1)
        changes, state = update(slopes, state, weights)
        weights = {name: weights[name] + np.asarray(changes[name]) for name in weights}
    for name, array in weights.items():
        np.testing.assert_allclose(ours.weights[name], array, atol=1e-5)


@pytest.mark.parametrize("groups", [[0, 1, 2, 3], [1, 0, 0, 1]])
def test_predicting_all_cells_at_once_equals_hiding_each_group_in_turn(groups):
    wiring, weights, features, _ = random_network([0, 0, 3, 4], np.random.default_rng(0))
    found = Predictor(wiring, weights, np.array(groups))(features, np.ones((5, 4), bool))[0]
    for column, group in enumerate(groups):
        inputs = wiring.inputs(features, np.tile(np.not_equal(groups, group), (5, 1)))
        mean = network.posterior(weights, network.encode(weights, inputs))[0]
        assert found[:, column] == pytest.approx(log_likelihood(wiring, weights, mean, features)[:, column], abs=1e-4)


def test_pruning_units_that_never_fire_changes_no_prediction():
    rng = np.random.default_rng(0)
    wiring, weights, features, _ = random_network([0] * 4, rng, 500, 64)
    weights["hidden.bias"][rng.permutation(64)[:40]] = -100
    inputs = wiring.inputs(features, np.ones((500, 4), bool))
    lean = network.pruned(weights, inputs)
    assert lean["hidden.kernel"].shape == (64, 32)
    codes = [network.posterior(each, network.encode(each, inputs)) for each in (weights, lean)]
    np.testing.assert_allclose(*codes, atol=1e-5)

import jax
import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist
from scipy.special import expit, log_softmax
from sklearn.metrics import average_precision_score

from unsmudge.models.core.observation import Observation
from unsmudge.models.thesis.clsvae import CLSVAE, Batch, judge


def forward(weights, name, x, depth):
    for layer in range(depth):
        x = (np.maximum(x, 0) if layer else x) @ weights[f"{name}.{layer}.kernel"] + weights[f"{name}.{layer}.bias"]
    return x


def test_the_loss_equals_the_equations_worked_in_numpy():
    rng = np.random.default_rng(0)
    model, observation = CLSVAE(hidden=(4,), clean_size=2, dirty_size=1, beta=3), Observation(2, 1, (3,))
    weights = model.new_weights(observation, rng) | {"log_variance": np.float32([-0.5])}
    reals, bits, classes = rng.normal(size=(6, 2)), rng.integers(0, 2, 6), rng.integers(0, 3, 6)
    rows, noise = np.column_stack([reals, bits, np.eye(3)[classes]]), rng.normal(size=(6, 4))

    def code(name, draw, prior):
        mean, log_variance = np.split(forward(weights, name, rows, 2), 2, axis=1)
        deviation = np.exp(log_variance / 2)
        return mean + deviation * draw, (np.log(prior / deviation) + (deviation**2 + mean**2) / prior**2 / 2 - 0.5).sum(
            1
        )

    def likelihood(*codes):
        out = forward(weights, "decoder", np.hstack(codes), 2)
        numbers = stats.norm.logpdf(reals, out[:, :2], np.exp(-0.25)).sum(1)
        return numbers + stats.bernoulli.logpmf(bits, expit(out[:, 2])) + log_softmax(out[:, 3:], 1)[range(6), classes]

    (clean, clean_kl), (dirty, dirty_kl) = code("clean", noise[:, :2], 0.2), code("dirty", noise[:, 2:3], 5)
    pi = expit(forward(weights, "classifier", np.hstack([clean, dirty]), 3))[:, 0]
    y = np.array([1, 1, 0, *pi[3:]])
    label_terms = [
        np.log(0.6),
        np.log(0.6),
        np.log(0.4),
        *(-0.7 * stats.entropy([p, 1 - p], [0.6, 0.4]) for p in pi[3:]),
    ]
    elbo = y * likelihood(clean, 0.6 * noise[:, 3:]) + (1 - y) * likelihood(clean, dirty) - 0.7 * (clean_kl + dirty_kl)
    cross_entropy = -(np.log(pi[0]) + np.log(pi[1]) + 2 * np.log(1 - pi[2])) / 3
    centring = np.eye(6) - 1 / 6
    a, b = (centring @ cdist(z, z) @ centring for z in (clean, dirty))
    correlation = np.sqrt((a * b).sum() / np.linalg.norm(a) / np.linalg.norm(b))

    batch = Batch(rows, np.array([1.0, 1, 0, 0, 0, 0]), np.eye(6)[2], noise, 2.0, 0.7, 5.0)
    expected = -(elbo + label_terms).mean() + 3 * cross_entropy + 5 * correlation
    assert float(model.loss(observation, weights, batch)[0]) == pytest.approx(expected, rel=1e-4)


def test_it_learns_to_find_and_undo_a_recurring_fault_in_rows_with_gaps():
    rng = np.random.default_rng(0)
    truth = (rng.normal(size=(512, 2)) @ rng.normal(size=(2, 12)) * 0.6).astype(np.float32)
    is_dirty, rows = np.arange(512) % 3 == 0, truth.copy()
    rows[is_dirty, :3] = 3
    rows[::7, 8] = np.nan
    model = CLSVAE(epochs=150, hidden=(48,), correlation_penalty=30, clean_size=3, learning_rate=4e-3)
    weights = model.learn(Observation(12), rows, dict(enumerate(is_dirty[:30].tolist())), seed=0)
    judgement = judge(Observation(12), weights, rows)
    assert average_precision_score(is_dirty, judgement.dirty_log_odds) > 0.98
    assert np.square(judgement.repair - truth)[is_dirty, :3].mean() < 0.1 * np.square(rows - truth)[is_dirty, :3].mean()


def test_a_better_redrawing_sways_the_classifier_only_so_far():
    rng = np.random.default_rng(0)
    observation, unlabelled = Observation(50), np.zeros(8)
    batch = Batch(rng.normal(size=(8, 50)), unlabelled, unlabelled, rng.normal(size=(8, 20)), 1.0, 0.0, 0.0)
    weights = CLSVAE(hidden=(4,)).new_weights(observation, rng) | {"log_variance": np.float32([-9])}

    def pull(most_evidence):
        model = CLSVAE(hidden=(4,), most_evidence=most_evidence)
        slopes = jax.jit(jax.grad(lambda weights: model.loss(observation, weights, batch)[0]))(weights)
        return abs(float(slopes["classifier.2.bias"][0]))

    # The logistic function's slope is a quarter at most.
    assert 0 < pull(10.0) <= 10 / 4 < pull(1e9)

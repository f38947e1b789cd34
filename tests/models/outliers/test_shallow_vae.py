import numpy as np
import pytest
from scipy import stats

from unsmudge.models import TrimmedVAE
from unsmudge.models.core.layers import new_mlp
from unsmudge.models.outliers.shallow_vae import LEAST_VARIANCE, decode, encode, fit_vae, gradient


def test_the_gradient_is_that_of_the_negative_elbo():
    rng = np.random.default_rng(0)
    weights = new_mlp(rng, "encoder", [3, 4, 4]) | new_mlp(rng, "decoder", [2, 4, 3]) | {"deviation": rng.random(3)}
    weights = {name: array.astype(float) for name, array in weights.items()}
    x, noise = rng.normal(size=(5, 3)), rng.normal(size=(5, 2))

    def negative_elbo(weights):
        def network(name, inputs):
            hidden = inputs @ weights[f"{name}.0.kernel"] + weights[f"{name}.0.bias"]
            return np.where(hidden > 0, hidden, 0.01 * hidden) @ weights[f"{name}.1.kernel"] + weights[f"{name}.1.bias"]

        mean, log_variance = np.split(network("encoder", x), 2, axis=1)
        posterior = stats.norm(mean, np.exp(log_variance / 2))
        divergence = (posterior.moment(2) + np.log(2 * np.pi)) / 2 - posterior.entropy()
        expected = network("decoder", mean + posterior.std() * noise)
        likelihood = stats.norm.logpdf(x, expected, np.sqrt(LEAST_VARIANCE + weights["deviation"] ** 2))
        return (divergence.sum() - likelihood.sum()) / len(x)

    slopes = gradient(weights, x, noise)
    for name, array in weights.items():
        step = 1e-6 * rng.normal(size=array.shape)
        rise = negative_elbo(weights | {name: array + step}) - negative_elbo(weights | {name: array - step})
        assert (slopes[name] * step).sum() == pytest.approx(rise / 2, rel=1e-4), name


def test_it_learns_a_curve_that_no_line_fits():
    rng = np.random.default_rng(0)
    along = rng.uniform(-1.7, 1.7, (1000, 1))
    x = np.hstack([along, -along, along, along**2 - 1, 1 - along**2]).astype(np.float32)
    weights = fit_vae(x, rng, TrimmedVAE(latent=1), 400)
    assert np.mean((x - decode(weights, encode(weights, x)[0])) ** 2) < 0.1 * x.var(axis=0).mean()

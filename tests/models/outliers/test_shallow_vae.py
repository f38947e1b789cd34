import numpy as np
import pytest
from scipy import integrate, stats

from unsmudge.models import TrimmedVAE
from unsmudge.models.core.layers import new_mlp
from unsmudge.models.outliers.shallow_vae import LEAST_VARIANCE, decode, encode, fit_vae, negative_elbo


def test_the_objective_is_the_negative_elbo():
    rng = np.random.default_rng(0)
    weights = new_mlp(rng, "encoder", [3, 4, 2]) | new_mlp(rng, "decoder", [1, 4, 3]) | {"deviation": rng.random(3)}
    x, noise = rng.normal(size=3), 0.7

    def network(name, inputs):
        hidden = inputs @ weights[f"{name}.0.kernel"] + weights[f"{name}.0.bias"]
        return np.where(hidden > 0, hidden, 0.01 * hidden) @ weights[f"{name}.1.kernel"] + weights[f"{name}.1.bias"]

    mean, log_variance = network("encoder", x)
    posterior = stats.norm(mean, np.exp(log_variance / 2))
    divergence = integrate.quad(lambda z: posterior.pdf(z) * (posterior.logpdf(z) - stats.norm.logpdf(z)), -15, 15)[0]
    expected = network("decoder", np.array([mean + posterior.std() * noise]))
    likelihood = stats.norm.logpdf(x, expected, np.sqrt(LEAST_VARIANCE + weights["deviation"] ** 2)).sum()
    assert negative_elbo(weights, (x[None], np.array([[noise]])))[0] == pytest.approx(divergence - likelihood, rel=1e-4)


def test_it_learns_a_curve_that_no_line_fits():
    rng = np.random.default_rng(0)
    along = rng.uniform(-1.7, 1.7, (1000, 1))
    x = np.hstack([along, -along, along, along**2 - 1, 1 - along**2]).astype(np.float32)
    weights = fit_vae(x, rng, TrimmedVAE(latent=1), 400)
    assert np.mean((x - decode(weights, encode(weights, x)[0])) ** 2) < 0.1 * x.var(axis=0).mean()

"""Fits the mean of data that was kept only above 0, with Pyro's SVI and NUTS."""

import math

import pyro
import torch
from pyro.distributions.torch_distribution import TorchDistributionMixin
from pyro.infer import MCMC, NUTS, SVI, Trace_ELBO
from pyro.infer.autoguide import AutoNormal

import torchrand


class TruncatedNormal(torchrand.distributions.TruncatedNormal, TorchDistributionMixin):
    """The mixin is all that Pyro needs."""


def model(data: torch.Tensor) -> None:
    loc = pyro.sample("loc", TruncatedNormal(*torch.tensor([1.0, 2.0, 0.0, math.inf])))
    with pyro.plate("data", len(data)):
        pyro.sample("observed", TruncatedNormal(loc, 1.0, 0.0, math.inf), obs=data)


pyro.set_rng_seed(0)
data = TruncatedNormal(0.7, 1.0, 0.0, math.inf).sample([2000], seed=1)

guide = AutoNormal(model)
svi = SVI(model, guide, pyro.optim.Adam({"lr": 0.03}), Trace_ELBO())
for _ in range(400):
    svi.step(data)
print(f"SVI:  {guide.median()['loc']:.2f}")

mcmc = MCMC(NUTS(model), num_samples=100, warmup_steps=100, disable_progbar=True)
mcmc.run(data)
print(f"NUTS: {mcmc.get_samples()['loc'].mean():.2f}")

"""Infer a speaker's pace together with what they said, under NumPyro's driver.

We caught the word "storm" and timed the whole sentence. A long recording means a long sentence or
a slow speaker, so the two are dependent in the posterior.
"""

from functools import partial
from pathlib import Path

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.infer import MCMC

import cgmh


def recording(characters: float, seconds: float) -> None:
    pace = numpyro.sample("pace", dist.LogNormal(np.log(0.07), 0.25))  # seconds for a character
    numpyro.sample("seconds", dist.Normal(pace * characters, 0.3), obs=seconds)


lm = cgmh.load_lm(Path(__file__).parent.parent / "models" / "tiny.arpa")
joint = cgmh.JointModel(
    partial(recording, seconds=2.4),
    cgmh.Target(lm, cgmh.Keywords(["storm"]), cgmh.OneSentence()),
    init="A storm hit the town.",
    statistics={"characters": len},
)
kernel = cgmh.Cycle(cgmh.Block("sentence", cgmh.GumbelGibbs()), cgmh.RandomWalk({"pace": 0.3}))
mcmc = MCMC(
    cgmh.NumPyroKernel(kernel, joint),
    num_warmup=300,
    num_samples=700,
    num_chains=4,
    chain_method="vectorized",
    progress_bar=False,
)
mcmc.run(jax.random.key(0))

samples = mcmc.get_samples()
pace, texts = np.asarray(samples["pace"]), joint.texts(samples["sentence"])
print(f"pace: {pace.mean():.3f} ± {pace.std():.3f} seconds for a character (prior median 0.070)")
print(f"correlation with length: {np.corrcoef(pace, [*map(len, texts)])[0, 1]:.2f}")
for at in range(699, len(texts), 700):
    print(f"{pace[at]:.3f}  {texts[at]}")

"""From a uniform number to a sentence, in six steps. Each `# %%` starts a notebook cell."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array

import cgmh

key = jax.random.key(0)

# %% 1. The inverse CDF. If u is uniform, the least x with F(x) ≥ u has the distribution F.
# This is how a language model draws its next word. It needs the normalised probabilities.
waits = cgmh.sample_inverse_cdf(key, lambda x: 1 - jnp.exp(-x), 10_000, low=0)
print(f"1. An exponential has the mean 1. The draws have {waits.mean():.2f}.")


# %% 2. Rejection needs no normalising: draw from an envelope, and keep what falls under the curve.
# Writing sentences until one has the keywords is the same thing, and hardly any are kept.
def bumps(x: Array) -> Array:
    return jnp.logaddexp(-2 * (x + 1) ** 2, -2 * (x - 2) ** 2)


draws, rate = cgmh.sample_rejection(key, bumps, dist.Normal(0.5, 2), log_bound=2.0, n=10_000)
print(f"2. Two bumps have the mean 0.5. The draws have {draws.mean():.2f}; {rate:.0%} were kept.")

# %% 3. A Markov chain keeps what it has, and changes it a little. In the long run it visits each
# state as often as its stationary distribution says. Accepting or refusing each move so that the
# flows balance, π_i P_ij = π_j P_ji, makes that distribution whichever π we want.
ring = np.array([[0.0, 0.8, 0.2], [0.2, 0.0, 0.8], [0.8, 0.2, 0.0]])
for name, chain in [("A ring", ring), ("Corrected", cgmh.metropolis_matrix([5, 3, 2], ring))]:
    pi, balanced = cgmh.stationary_distribution(chain), cgmh.detailed_balance(chain)
    print(f"3. {name}: it settles at {pi.round(2)}; detailed balance is {balanced}.")

# %% 4. That rule is Metropolis-Hastings. It takes only ratios of π, so the space may be any size.
trace = cgmh.run_chains(bumps, cgmh.RandomWalk(2.0), np.zeros(16), steps=4000, seed=0)
rate = trace.acceptance_rate["walk"]
print(f"4. A random walk on the bumps: {trace.positions.mean():.2f}; {rate:.0%} of steps moved.")

# %% 5. Gibbs redraws one coordinate from its conditional given the others, and never refuses.
RHO = 0.8


def correlated(point: dict[str, Array]) -> Array:
    x, y = point["x"], point["y"]
    return -(x**2 - 2 * RHO * x * y + y**2) / (2 * (1 - RHO**2))


def redraw(own: str, other: str) -> cgmh.Gibbs:
    def draw(key: Array, point: dict[str, Array], beta: Array) -> dict[str, Array]:
        noise = jax.random.normal(key, point[own].shape) * jnp.sqrt((1 - RHO**2) / beta)
        return point | {own: RHO * point[other] + noise}

    return cgmh.Gibbs(draw, own)


sweep = cgmh.Cycle(redraw("x", "y"), redraw("y", "x"))
trace = cgmh.run_chains(correlated, sweep, {"x": np.zeros(16), "y": np.zeros(16)}, seed=0)
found = np.corrcoef(trace.positions["x"].ravel(), trace.positions["y"].ravel())[0, 1]
print(f"5. Two normals have the correlation {RHO}. The draws have {found:.2f}.")

# %% 6. A sentence is a point whose coordinates are words, and π is a language model times a
# constraint. Redrawing one word is Gibbs. Inserting or deleting one is Metropolis-Hastings.
lm = cgmh.load_lm(Path(__file__).parent.parent / "models" / "tiny.arpa")
target = cgmh.Target(lm, cgmh.Keywords(["storm"]), cgmh.Length(4, 8))
kernel = cgmh.Mixture(cgmh.GumbelGibbs(), cgmh.InsertDelete())
run = cgmh.sample(target, init="storm storm storm storm", kernel=kernel, steps=4000, seed=0)
for texts in run.texts():
    print("6.", texts[-1])

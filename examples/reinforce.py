"""Train a policy with REINFORCE, from samples without replacement.

The policy is a bigram table that writes four letters. It earns a point for each letter of "face"
that it puts in the right place.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

import cgmh

LETTERS = "abcdef"
GOAL = np.array([LETTERS.index(letter) for letter in "face"])
START = len(LETTERS)  # the table's last row


def after_start(tokens: np.ndarray) -> np.ndarray:
    return np.pad(tokens, ((0, 0), (1, 0)), constant_values=START)


def sample(table: np.ndarray, seed: int) -> cgmh.Decoded:
    policy = cgmh.StepModel(
        lambda prefixes: table[after_start(prefixes)[:, -1]], vocabulary=LETTERS, separator=""
    )
    return cgmh.decode(lm=policy, n=8, max_tokens=len(GOAL), seed=seed)


@jax.jit
@jax.grad
def gradient(table: Array, before: Array, tokens: Array, gains: Array, threshold: float) -> Array:
    """Σ (p / q) · gain · ∇ log p, which is unbiased: `estimate` holds q constant."""
    log_probs = jax.nn.log_softmax(table)[before, tokens].sum(-1)
    return cgmh.estimate(gains, log_probs, threshold)


table, baseline = jnp.zeros((START + 1, len(LETTERS))), 0.0
for step in range(121):
    drawn = sample(np.asarray(table), seed=step)
    tokens = np.array([sequence.tokens for sequence in drawn])
    rewards = (tokens == GOAL).sum(-1)
    before = after_start(tokens)[:, :-1]
    table += 0.5 * gradient(table, before, tokens, rewards - baseline, drawn.threshold)
    # A baseline from the sample before keeps the next gradient unbiased.
    baseline = drawn.weights(normalized=True) @ rewards
    if step % 30 == 0:
        print(f"step {step}: expected reward about {baseline:.2f};", *drawn.texts[:4])

"""Sample a model raised to a power, p(text)^α (Karan and Du 2025).

A low temperature sharpens each token's choice by itself. The power sharpens whole texts, so it
also favours a token for having likely continuations.
"""

import cgmh

lm = cgmh.load_lm(prompt="Q: What do bees make?\nA:")
for power in (1, 4):
    sharper = cgmh.Fluency(lm, weight=power - 1)  # the target has p once already
    draws = cgmh.smc(cgmh.Target(lm, cgmh.Length(1, 6), sharper), seed=0)
    share = draws.estimate(lambda text: "honey" in text.lower())
    print(f"power {power}: the share of answers with honey is {share}")

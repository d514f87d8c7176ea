"""Translate with each decoder, then estimate expectations from one small sample."""

import cgmh

t5 = cgmh.load_token_model("google-t5/t5-small")
prompt = "translate English to French: The storm closed the harbour for two days."

for method in ("beam", "diverse", "stochastic", "sample"):
    print(method)
    for sequence in cgmh.decode(prompt, lm=t5, n=3, method=method, seed=0):
        print(f"  {sequence.log_prob:6.2f}  {sequence.text}")

drawn = cgmh.decode(prompt, lm=t5, n=10, temperature=0.6, seed=0)
chance = drawn.estimate(lambda sequence: "pendant" in sequence.text, normalized=True)
print(f'P("pendant") ≈ {chance:.2f}; entropy ≈ {drawn.entropy(normalized=True):.2f} nats')

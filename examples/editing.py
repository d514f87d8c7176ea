"""Correct, paraphrase and summarize, with the default models."""

import cgmh

corrected = cgmh.correct("He have two **dog**. They was very happy.")
print(corrected.text)
for start, end, replacement in corrected.edits:
    print(f"  {corrected.source[start:end]!r} -> {replacement!r}")

for version in cgmh.paraphrase("How should I control my emotions?", n=2, seed=0).sentences:
    print(version.text)

news = "After a week of heavy rain, the river flooded two villages on Friday, officials said."
print(cgmh.summarize(news, max_words=6, keep=["villages"], seed=0))

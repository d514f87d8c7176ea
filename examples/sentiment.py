"""Steer a model with a real classifier: cheerful next lines for a gloomy review."""

from functools import cache

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import cgmh

NAME = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
tokenizer = AutoTokenizer.from_pretrained(NAME)
classifier = AutoModelForSequenceClassification.from_pretrained(NAME)


@cache
@torch.inference_mode()
def log_positive(text: str) -> float:
    logits = classifier(**tokenizer(text, return_tensors="pt")).logits[0]
    return float(logits.log_softmax(0)[classifier.config.label2id["POSITIVE"]])


lm = cgmh.load_lm(prompt="The film was long and dull.")
# With partial=True the classifier also reads unfinished texts, so gloomy ones are dropped early.
cheerful = cgmh.Score(log_positive, weight=2, partial=True, name="cheerful")
for factors in ([], [cheerful]):
    target = cgmh.Target(lm, cgmh.Length(4, 8), *factors)
    draws = cgmh.smc(target, 32, seed=0)
    print("positive:", draws.estimate(lambda text: log_positive(text) > -0.69))
    print("  ", max(draws.texts, key=target.log_density))

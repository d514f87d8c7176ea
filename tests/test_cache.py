"""The cache, against a list in order of use."""

import pickle
import random

import pytest

import cgmh
from cgmh.lm.cache import Cache


@pytest.mark.parametrize("seed", range(5))
def test_the_least_recently_used_go_first(seed):
    rng, cache, order = random.Random(seed), Cache(100_000), []
    sizes = [rng.randrange(30_000) for _ in range(20)]
    for _ in range(300):
        key = rng.randrange(20)
        assert cache.get(key) == (str(key) if key in order else None)
        if key not in order:
            cache.put(key, str(key), sizes[key])
        order = [*(other for other in order if other != key), key]
        while sum(sizes[other] + 300 for other in order) > 100_000:
            del order[0]
        assert cache.size == sum(sizes[other] + 300 for other in order)


def test_an_entry_larger_than_the_budget_stays_until_the_next():
    cache = Cache(1000)
    cache.put("large", 1, 5000)
    assert cache.get("large") == 1
    cache.put("small", 2)
    assert (cache.get("large"), cache.get("small")) == (None, 2)


def test_dropping_what_was_not_used():
    cache = Cache()
    for key in "abc":
        cache.put(key, key)
    with cache.dropping_unused():
        cache.get("b")
        cache.put("d", "d")
    assert [*map(cache.get, "abcd")] == [None, "b", None, "d"]


def test_a_model_with_a_cache_can_be_pickled(toy_arpa):
    lm = cgmh.load_lm(toy_arpa)
    assert pickle.loads(pickle.dumps(lm)).score("a b") == lm.score("a b")


def test_a_prompted_copy_s_tokens_go_with_it(transformer_folder):
    lm = cgmh.load_lm(transformer_folder)
    kept, sizes = lm.with_prompt("so"), []
    kept.score("a be cab.")
    for _ in range(3):
        lm.with_prompt("so").score("be cab a, a cab.")
        sizes.append(lm.cache.size)
    assert len(set(sizes)) == 1
    read = lm.backend.network.tokens_forwarded
    kept.score("a be cab.")
    assert lm.backend.network.tokens_forwarded == read

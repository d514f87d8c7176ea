"""Three sentences from keywords, with the small model of `fast`."""

import cgmh

words = ["throw", "ball", "dog|puppy"]
result = cgmh.keywords_to_sentence(words, n=3, inflect=True, quality="fast", seed=0)
for sentence in result.sentences:
    print(f"{sentence.log_density:7.2f}  {sentence.text}")

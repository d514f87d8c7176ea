"""Three sentences from keywords, with the default pretrained model."""

import cgmh

result = cgmh.keywords_to_sentence(["throw", "ball", "dog|puppy"], n=3, inflect=True, seed=0)
for sentence in result.sentences:
    print(f"{sentence.log_density:7.2f}  {sentence.text}")

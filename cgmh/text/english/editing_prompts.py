"""The editing jobs' prompts. The examples were written for this file."""
# ruff: noqa: E501

from bisect import bisect

from cgmh.text.english.meaning.mood import asks
from cgmh.text.rendering import render
from cgmh.text.words import SENTENCE_ENDS, Words

FLUENCY_PROMPT = """Unrelated sentences in correct, edited English:
However, most of the visitors were happy with the results.
She has lived there for two years, and she does not want to leave.
"""
_CORRECTIONS = """\
When we arrived to the station the train has already left so we took taxi. | When we arrived at the station, the train had already left, so we took a taxi.
The museum, which opened in 1987, is free on Sundays. | The museum, which opened in 1987, is free on Sundays.
In my opinion the childrens who plays outside is more healthy then others. | In my opinion, children who play outside are healthier than others.
She told me to apply the job, it was realy good advices. | She told me to apply for the job. It was really good advice.
But there's lots of stuff the old glaze can do that a frit can't. | But there's lots of stuff the old glaze can do that a frit can't.
My neighbours dog bark every nights and i can't to sleep. | My neighbour's dog barks every night and I can't sleep.
However many people is interested for learn english at the evening. | However, many people are interested in learning English in the evening."""
_QUESTIONS = """\
How do I keep my basil plant alive? | How can I keep my basil plant from dying?
What is the best way to clean a wool rug? | How should I clean a wool rug?
Is it possible to freeze cooked rice? | Can you freeze cooked rice?
Does this museum have a place to leave bags? | Is there a place to leave bags in this museum?
Which are the biggest lakes in Canada? | What are the largest lakes in Canada?
Why do cats sleep so much? | What is the reason that cats sleep so much?
How can I get better at chess? | What should I do to improve at chess?
What happens if you don't water a cactus? | What will happen if a cactus is not watered?
How much does it cost to repair a violin? | What is the cost of repairing a violin?"""
_STATEMENTS = """\
The meeting was put off because the manager was ill. | Because the manager was sick, the meeting was postponed.
Send my sister the photos from the wedding. | Forward the wedding photos to my sister.
Many people think that the town needs a new bridge. | A lot of people believe a new bridge is needed in the town.
Look for a cheap train to Glasgow on Friday. | Find an inexpensive train to Glasgow on Friday.
I want to find out why my order is late. | I would like to know why my order is delayed.
The owner, who has run the shop for 30 years, said that sales may fall sharply next spring. | According to the owner, who has managed the store for 30 years, sales might drop steeply next spring.
If the light turns red, stop the machine at once. | Shut off the machine immediately if the light goes red.
We have to leave early tomorrow. | Tomorrow we need to set off early."""
_SUMMARY_WORDS = (5, 8, 11, 16)  # the most in each column
_SUMMARIES = """\
The city council, which met late on Monday, has approved a plan for a new library on the site of the old bus depot, a spokesman said. | The council approved a library. | The city council approved a new library plan. | The city council has approved a plan for a new library. | The city council has approved a plan for a new library on the old depot site.
After weeks of heavy rain, a large landslide closed the main road between two mountain villages in northern Peru on Friday, police said. | A landslide closed a road. | A landslide closed a road in northern Peru. | A large landslide closed the main road in northern Peru. | After heavy rain, a landslide closed the main road between two villages in northern Peru.
The battery can be replaced at any service centre free of charge if it fails in the first year. | Failed batteries can be replaced. | The battery can be replaced if it fails. | The battery can be replaced if it fails within a year. | The battery can be replaced free of charge if it fails in the first year.
Danish Culture Minister Ida Brandt told a panel of lawmakers here on Wednesday that the government may have to sell a rare painting worth 30 million kroner. | A painting may be sold. | The Danish government may sell a rare painting. | Ida Brandt said the government may sell a rare painting. | Danish Culture Minister Ida Brandt said the government may have to sell a rare painting.
Shares in Norvik Foods, the country's largest maker of frozen meals, fell by 12 percent on Tuesday after it warned of lower profits, dealers said. | Norvik shares fell 12 percent. | Norvik Foods shares fell after a profit warning. | Norvik Foods shares fell 12 percent after a profit warning. | Shares in Norvik Foods fell by 12 percent on Tuesday after it warned of lower profits.
Although I had never been on a boat before, I really enjoyed the long trip to the island with my cousins last summer. | I enjoyed the island trip. | I enjoyed the boat trip to the island. | I really enjoyed the trip to the island with my cousins. | Although I had never been on a boat, I really enjoyed the trip to the island."""


def fluency_prompt(words: Words) -> str:
    """Well-formed sentences that have nothing to do with the source, typed in its style."""
    return "".join(_in_style_of(words, line) + "\n" for line in FLUENCY_PROMPT.splitlines())


def correction_prompt(words: Words) -> str:
    task = (
        "An English teacher corrected every error of grammar, spelling and punctuation in these "
        "sentences, and changed nothing else."
    )
    return _few_shot(task, "Student", "Corrected", _rows(_CORRECTIONS), words)


def paraphrase_prompt(words: Words) -> str:
    task = "Each sentence is rewritten in other words, with the same meaning."
    rows = _rows(_QUESTIONS if asks(words) else _STATEMENTS, words)
    return _few_shot(task, "Original", "Rewritten", rows, words)


def summary_prompt(words: Words, budget: int) -> str:
    """A model cannot count, so the examples show the length."""
    column = max(bisect(_SUMMARY_WORDS, budget + 1), 1)
    task = f"Each sentence is cut down to its main point, in at most {_SUMMARY_WORDS[column - 1]} words."
    rows = [[row[0], row[column]] for row in _rows(_SUMMARIES, words)]
    return _few_shot(task, "Sentence", "Summary", rows, words)


def passage_question(text: str, budget: int, terms: list[str]) -> str:
    """A model writes more words than it is asked for, so it is asked for fewer."""
    count = max(round(budget / 20), 1)
    length = "one short sentence" if count == 1 else f"{count} short sentences"
    question = f"Summarize the whole text above in {length}, in {budget * 3 // 4} words."
    return f"{text}\n\n{question}" + f" Mention: {', '.join(terms)}." * bool(terms)


def _rows(examples: str, style: Words = ()) -> list[list[str]]:
    rows = [line.split(" | ") for line in examples.splitlines()]
    return [[_in_style_of(style, own) for own in row] for row in rows] if style else rows


def _few_shot(task: str, given: str, wanted: str, rows: list[list[str]], words: Words) -> str:
    pairs = [*rows, [render(words), ""]]
    return "\n\n".join([task, *(f"{given}: {old}\n{wanted}: {new}" for old, new in pairs)])


def _in_style_of(words: Words, example: str) -> str:
    """The example in lower case, or without an end mark, if the source is."""
    ended = render(words).rstrip("\"'”)").endswith(SENTENCE_ENDS)
    example = example if ended else example.rstrip("".join(SENTENCE_ENDS))
    return (
        example.lower() if words[0][0].islower() and not any(map(str.istitle, words)) else example
    )

"""The editing jobs' prompts. The examples were written for this file.

Each function takes the sentence that is being edited, as text or as words or both.
"""
# ruff: noqa: E501

from cgmh.text.english.meaning.mood import ORDER, STATEMENT, mood
from cgmh.text.english.word_classes import is_question
from cgmh.text.words import SENTENCE_ENDS, Words

CORRECTION_PROMPT = """Unrelated sentences in correct, edited English:
However, most of the visitors were happy with the results.
She has lived there for two years, and she does not want to leave.
Why is it so hard to find a good job?
In my view, a simple plan is better than no plan at all.
"""
_NEWS = """Complete sentences and headlines from the news:
The bank has raised its rates again.
Storm closes schools in the north.
A man was rescued from the river.
"""
_QUESTIONS = """\
How do I keep my basil plant alive? | How can I keep my basil plant from dying?
What is the best way to clean a wool rug? | How should I clean a wool rug?
Is it possible to freeze cooked rice? | Can you freeze cooked rice?
Does this museum have a place to leave bags? | Is there a place to leave bags in this museum?
Which are the biggest lakes in Canada? | What are the largest lakes in Canada?
Why do cats sleep so much? | What is the reason that cats sleep so much?
Should we buy a tent or rent one? | Is it better to buy a tent or to rent one?
How can I get better at chess? | What should I do to improve at chess?
Who do you think will win the final on Sunday? | Who is going to win Sunday's final, in your opinion?
What happens if you don't water a cactus? | What will happen if a cactus is not watered?
Where can I find some good podcasts about history? | Where do I look for good history podcasts?
How much does it cost to repair a violin? | What is the cost of repairing a violin?"""
_STATEMENTS = """\
The meeting was put off because the manager was ill. | Because the manager was sick, the meeting was postponed.
Many people think that the town needs a new bridge. | A lot of people believe a new bridge is needed in the town.
Maria did not buy the house, since it cost too much. | The house was too expensive, so Maria didn't purchase it.
A local firm built the school in 1962. | The school was constructed by a local company in 1962.
I want to find out why my order is late. | I would like to know why my order has been delayed.
It is hard to learn a language quickly. | Learning a language fast is difficult.
The owner, who has run the shop for 30 years, said that sales may fall sharply next spring. | According to the owner, who has managed the store for 30 years, sales might drop steeply next spring.
I am very happy that you could come. | I'm really glad you were able to make it.
We have to leave early tomorrow. | Tomorrow we need to set off early."""
_ORDERS = """\
Turn the heating down a little. | Lower the heating a bit.
Send my sister the photos from the wedding. | Forward the wedding photos to my sister.
Please let me know when the parcel arrives. | Please notify me once the package is delivered.
Don't leave your bike in front of the door. | Do not park your bike outside the door.
Look for a cheap train to Glasgow on Friday. | Find an inexpensive Friday train to Glasgow.
Explain to me how a rainbow is formed. | Help me understand how a rainbow forms.
Put eggs on the list of things to buy. | Add eggs to the shopping list.
If the light turns red, stop the machine at once. | Shut off the machine immediately if the light goes red."""
_SUMMARIES = """\
The city council, which met late on Monday, has approved a plan for a new library on the site of the old bus depot, a spokesman said. | The city council has approved a plan for a new library.
After weeks of heavy rain, a large landslide closed the main road between two mountain villages in northern Peru on Friday, police said. | A landslide closed the main road in northern Peru.
The battery can be replaced at any service centre free of charge if it fails in the first year. | The battery can be replaced if it fails in the first year.
Norvik Foods, the country's largest maker of frozen meals, said today that it is closing two factories as part of an effort to cut costs. | Norvik Foods is closing two factories.
Danish Culture Minister Ida Brandt was questioned by a panel of lawmakers here on Wednesday over the sale of a rare painting. | Ida Brandt was questioned over the sale of a painting.
Although I had never been on a boat before, I really enjoyed the long trip to the island with my cousins last summer. | I enjoyed the trip to the island."""


def fluency_prompt(text: str, words: Words, news: bool = False) -> str:
    """Well-formed sentences that have nothing to do with the source, typed in its style."""
    lines = (_NEWS if news else CORRECTION_PROMPT).splitlines()
    return "".join(_in_style_of(text, words, line) + "\n" for line in lines)


def tidied_fluency_prompt(words: Words) -> str:
    """For a sentence that has been given its capital and its end mark."""
    return "Questions that people ask:\n" if is_question(words) else CORRECTION_PROMPT


def paraphrase_prompt(text: str, words: Words) -> str:
    task = "Each sentence is rewritten in other words, with the same meaning."
    examples = {ORDER: _ORDERS, STATEMENT: _STATEMENTS}.get(mood(words), _QUESTIONS)
    return _few_shot(task, "Original", "Rewritten", examples, text, words)


def summary_prompt(text: str, words: Words) -> str:
    task = "Each sentence is cut down to its main point."
    return _few_shot(task, "Sentence", "Short", _SUMMARIES, text, words)


def _few_shot(task: str, given: str, wanted: str, examples: str, text: str, words: Words) -> str:
    rows = [
        [_in_style_of(text, words, example) for example in line.split(" | ")]
        for line in examples.splitlines()
    ]
    pairs = [*rows, [text, ""]]
    return "\n\n".join([task, *(f"{given}: {old}\n{wanted}: {new}" for old, new in pairs)])


def _in_style_of(text: str, words: Words, example: str) -> str:
    """The example in lower case, or without an end mark, if the source is."""
    ended = text.rstrip("\"'”)").endswith(SENTENCE_ENDS)
    example = example if ended else example.rstrip("".join(SENTENCE_ENDS))
    return example.lower() if text[0].islower() and not any(map(str.istitle, words)) else example

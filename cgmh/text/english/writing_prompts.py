"""The wording and the examples of the prompts for writing to a request."""

# Written for this project: a request, some words that the answer has, and the answer.
EXAMPLES = (
    (
        "a tagline for a bicycle repair shop",
        "",
        "We get you back on the road before your coffee cools.",
    ),
    (
        "Tell me about glaciers.",
        "slowly, valleys",
        "A glacier is a river of ice that moves slowly downhill under its own weight. "
        "Over thousands of years, it can carve deep valleys out of solid rock.",
    ),
    (
        "a text message to a neighbour about a parcel",
        "Friday",
        "Hi, a parcel came for you on Friday, and you can pick it up any time this evening.",
    ),
    (
        "a product description for a thermos flask",
        "Nordika, 12 hours",
        "The Nordika flask keeps your tea hot for 12 hours, wherever the day takes you.",
    ),
    (
        "a very short story",
        "",
        "When the last ferry had gone, Ines sat down on the pier and counted her money. "
        "An old fisherman noticed her and offered to row her across the bay. "
        "By the time they reached the other side, they had become good friends.",
    ),
    (
        "a headline about a new bridge",
        "",
        "New bridge opens after six years of work.",
    ),
    (
        "a question for a job interview",
        "mistake",
        "What is the most useful thing that you have learned from a mistake?",
    ),
    (
        "a sentence about an orchestra",
        "",
        "As the lights went down, the conductor raised her arms and the whole hall fell silent.",
    ),
)

FILLED_TEMPLATES = (
    (
        "a history of a fishing port",
        "___ harbour. ___ wrong. ___ 1854.",
        "For most of its history, the town made a good living from its harbour. "
        "Its merchants believed that the railway would never come, but they were wrong. "
        "The first train pulled into the new station in the spring of 1854.",
    ),
    (
        "a line for a cookery blog",
        "When ___, _ _ kitchen ___.",
        "When the bread is in the oven, the whole kitchen smells like a holiday.",
    ),
)
"""Shown too, if the request has a template."""

SUBJECTS = (
    "a journey",
    "a small town",
    "the sea",
    "an old friend",
    "a family dinner",
    "a discovery",
    "the first day of school",
    "a forest",
    "a long winter",
    "a museum",
    "a farm",
    "a city at night",
)
"""For a request that gives the model nothing to write about."""

ANY_TEXT = "a passage from a book"


def about(subject: str) -> str:
    return f"a passage about {subject}"


def question(request: str, words: str, template: str, sentences: int, length: int | None) -> str:
    """`length` is the usual number of words in a sentence, if one is asked for."""
    size = "one sentence" if sentences == 1 else f"{sentences} sentences"
    if length is not None:
        size += f", about {length * sentences} words"
    uses = f"Words to use: {words}\n" if words else ""
    uses += f"Fill in the blanks: {template}\n" if template else ""
    return f"Request: {request}\n{uses}Length: {size}\nText:"


def instruction(request: str, words: str, template: str, subject: str) -> str:
    """For a model that is asked directly. The subject stands in for a request that says nothing."""
    lines = [request or ("Write a text." if words or template else f"Write about {subject}.")]
    lines += [f"Use these words: {words}"] * bool(words)
    lines += [f"Fill in the blanks, and give only the finished text:\n{template}"] * bool(template)
    return "\n\n".join(lines)

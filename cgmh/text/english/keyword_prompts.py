"""The wording and the examples of the prompts for writing a sentence from keywords."""

# Written for this project. The words are out of order and often bare, as users give them.
SCENES = (
    ("knife, slice, bread", "A woman slices the bread with a knife."),
    (
        "park, read, bench, newspaper, sit",
        "An old man sits on a bench in the park reading a newspaper.",
    ),
    ("horse, fence, rider, jump", "The rider jumps over the fence on a horse."),
    ("well, carry, bucket", "A farmer carries a bucket of water from the well."),
    (
        "front, violin, audience, play, stage",
        "A girl plays the violin on stage in front of an audience.",
    ),
    ("garden, hose, spray, smile", "A woman smiles as she sprays the garden with a hose."),
    ("cake, blow, candle", "The boy blows out the candles on his birthday cake."),
    ("rain, wear, street, coat, walk", "A man wearing a coat walks down the street in the rain."),
    ("beach, lie, towel", "A woman lies on a towel at the beach."),
    ("ceiling, ladder, paint, stand", "A man stands on a ladder and paints the ceiling."),
    ("box, lift, shelf", "A worker lifts a heavy box onto the shelf."),
)
"""Most supply a subject, since a small model would otherwise make one of the first word."""
STATEMENTS = (
    ("vote, budget, council", "The council will vote on the budget next week."),
    ("traffic, flight, missed", "We missed our flight because of the traffic."),
    ("library", "She borrowed three books from the library."),
    ("hard, exam", "The students studied hard for the final exam."),
    ("factory, plan, criticized", "The workers criticized the plan to close the factory."),
    ("Lisbon, Amara, job", "Amara found a new job in Lisbon."),
    ("idea", "I have an idea for a new business."),
    ("prices, drought", "Food prices have risen since the drought began."),
)
QUESTION = "Make a sentence with the words {}.\nAnswer:"

PLAIN_PROMPT = "".join(f"{sentence}\n" for _, sentence in (*SCENES[:4], *STATEMENTS[:2]))
"""Sets a model writing everyday sentences, with no keywords to copy."""

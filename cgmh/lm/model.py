"""The one model interface."""

from cgmh.lm.backend import Backend
from cgmh.lm.base import LanguageModel
from cgmh.lm.cache import Cache
from cgmh.lm.stepwise import TokenModel


class Model(LanguageModel, TokenModel):
    """What the loader gives, whatever the back end.

    It has two views: as a `LanguageModel` it scores sentences of words, and as a `TokenModel` it
    gives a decoder the next token's scores.
    """

    backend: Backend
    cache: Cache
    """Shared with every copy that `with_prompt` makes."""

    def prepare(self) -> None:
        """Do now what scoring sentences will need, and warn of what will hinder it."""

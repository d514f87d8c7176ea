"""A tokenizer without transformers, which is slow to import. It goes with a bare model."""

from collections.abc import Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any

from tokenizers import Tokenizer

_SETTINGS = (
    *("eos_token_id", "all_special_ids", "special_tokens_map", "chat_template"),
    "split_special_tokens",
)
_TRIED = ["a", " A dog , isn't it ?  It 's 1,024 .\n\n\tÉté “ok” 犬 ", "\n"]


def settings_of(tokenizer: Any) -> dict[str, Any]:
    """What a `BareTokenizer` needs of one of transformers, as plain values."""
    backend = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
    backend.no_truncation()  # as transformers does at each call
    backend.no_padding()
    return {name: getattr(tokenizer, name) for name in _SETTINGS} | {"backend": backend.to_str()}


def agree(first: Any, second: Any) -> bool:
    """Whether two tokenizers read and spell some awkward texts alike."""

    def results(own: Any) -> list[Any]:
        texts = [*_TRIED, f"a{''.join(first.all_special_tokens)} b"]
        encoded = own(texts).input_ids
        plain = own(texts, add_special_tokens=False, split_special_tokens=True).input_ids
        spell = partial(own.batch_decode, encoded, clean_up_tokenization_spaces=False)
        spelt = spell(), spell(skip_special_tokens=True)
        return [len(own), encoded, plain, spelt]

    return results(first) == results(second)


class BareTokenizer:
    """The part of a transformers tokenizer that this package calls."""

    split_special_tokens: bool

    def __init__(self, settings: dict[str, Any]) -> None:
        vars(self).update(settings)
        self.backend_tokenizer = Tokenizer.from_str(settings["backend"])
        self.added_tokens_decoder = self.backend_tokenizer.get_added_tokens_decoder()
        self._size = self.backend_tokenizer.get_vocab_size()

    def __len__(self) -> int:
        return self._size

    def __call__(
        self,
        text: str | list[str],
        add_special_tokens: bool = True,
        split_special_tokens: bool | None = None,
        **_: Any,
    ) -> Any:
        backend, single = self.backend_tokenizer, isinstance(text, str)
        if split_special_tokens is None:
            split_special_tokens = self.split_special_tokens
        backend.encode_special_tokens = split_special_tokens
        encoded = backend.encode_batch_fast(
            [text] if single else text, add_special_tokens=add_special_tokens
        )
        ids = [each.ids for each in encoded]
        return SimpleNamespace(input_ids=ids[0] if single else ids)

    def decode(self, ids: Sequence[Any], skip_special_tokens: bool = False, **_: Any) -> Any:
        """Of one sequence, or of a list of them."""
        batch = bool(ids) and isinstance(ids[0], list)
        texts = self.backend_tokenizer.decode_batch(ids if batch else [ids], skip_special_tokens)
        return texts if batch else texts[0]

    batch_decode = decode

    def convert_ids_to_tokens(self, token: int) -> str | None:
        return self.backend_tokenizer.id_to_token(token)

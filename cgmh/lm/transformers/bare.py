"""A Llama model read straight from its weights, since transformers is slow to import.

Its configuration is never interpreted here. On a model's first load, transformers reads it, and
what came of that is kept on disk. A bare model is used only if it has given the same scores.
"""

import gc
import json
import math
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import torch
from safetensors.torch import load_file

from cgmh.errors import ModelError
from cgmh.lm.cache import Cache
from cgmh.lm.disk_cache import kept_as_json, stamps
from cgmh.lm.options import model_files
from cgmh.lm.transformers.bare_tokenizer import BareTokenizer, agree, settings_of
from cgmh.lm.transformers.batches import BatchScorer
from cgmh.lm.transformers.int8 import Int8Weights
from cgmh.lm.transformers.llama import ARCHITECTURES
from cgmh.lm.transformers.network import Network
from cgmh.lm.transformers.trial import tree_gives, trial

_LAYOUT = 2  # raise it when a `Description` changes
_FIXED_ROPES = ("default", "linear", "llama3", "yarn")


class Description(NamedTuple):
    """Plain values, for JSON."""

    config: dict[str, Any]
    generation: dict[str, Any]
    revision: str
    dtype: str
    parameters: int
    frequencies: list[float]
    rope_scale: float
    attention_scale: float
    tokenizer: dict[str, Any]
    scores: list[float]
    """What transformers gave in `trial`."""


def read(
    folder: Path, revision: str, dtype: str | None, by_transformers: Callable[[], tuple[Any, Any]]
) -> tuple["BareModel", Any] | None:
    """The model and its tokenizer, or None if only transformers can run it."""
    if not _may_be_bare(folder):
        return None

    def checked() -> Description | None:
        model, tokenizer = by_transformers()
        description = _describe(model, tokenizer, revision)
        del model
        gc.collect()  # so that the weights are not in memory twice
        return description if description and _agrees(description, folder, tokenizer) else None

    key = f"bare model {_LAYOUT} {version('transformers')} {torch.__version__} {dtype}"
    key += f" {stamps(model_files(folder)[1:])}"
    if (kept := kept_as_json(key, checked)) is None:
        return None
    description = Description(*kept)
    return BareModel(description, folder), BareTokenizer(description.tokenizer)


def _may_be_bare(folder: Path) -> bool:
    """It spares other models a first load by transformers that would come to nothing."""
    try:
        settings = dict(json.loads((folder / "config.json").read_bytes()))
        alone = all(map(Path.exists, _weight_files(folder)))
    except (OSError, LookupError, TypeError, ValueError):  # transformers will say what is wrong
        return False
    plain = not ({"quantization_config", "quantization", "transformers_weights"} & {*settings})
    alone = alone and not (folder / "adapter_config.json").exists()
    return settings.get("model_type") in ARCHITECTURES and plain and alone


def _weight_files(folder: Path) -> list[Path]:
    """Those that transformers reads: the one file, or else those that the index names."""
    if (single := folder / "model.safetensors").exists():
        return [single]
    index = json.loads((folder / "model.safetensors.index.json").read_bytes())
    return [folder / name for name in sorted({*index["weight_map"].values()})]


def _agrees(description: Description, folder: Path, tokenizer: Any) -> bool:
    try:
        network = Network(BareModel(description, folder).widened())
        same = agree(tokenizer, BareTokenizer(description.tokenizer))
        return same and tree_gives(network, description.scores)
    except ModelError:
        raise
    except Exception:  # its weights may be in another format, or have other names
        return False


def _describe(model: Any, tokenizer: Any, revision: str) -> Description | None:
    """None unless `llama.decode` can run it on a text of any length."""
    network, decoder = Network(model), model.base_model
    if not (network.direct and network.tree_reach == math.inf):
        return None
    if model.config.hidden_act != "silu" or decoder.rotary_emb.rope_type not in _FIXED_ROPES:
        return None
    if not hasattr(tokenizer, "backend_tokenizer"):
        return None
    network.check(model.name_or_path)
    return Description(
        json.loads(model.config.to_json_string(use_diff=False)),
        json.loads(model.generation_config.to_json_string(use_diff=False)),
        revision,
        network.dtype,
        network.parameters,
        decoder.rotary_emb.inv_freq.tolist(),
        decoder.rotary_emb.attention_scaling,
        decoder.layers[0].self_attn.scaling,
        settings_of(tokenizer),
        trial(network, lambda prompt: BatchScorer(network, Cache(0), prompt)).tolist(),
    )


class _Config(SimpleNamespace):
    def get_text_config(self, decoder: bool = True) -> "_Config":
        return self


class BareModel(torch.nn.Module):
    """The part of a transformers model that a `Network` and its token trees use, on the CPU."""

    model: Any
    lm_head: Any
    int8_weights: Int8Weights
    device = torch.device("cpu")

    def __init__(self, description: Description, folder: Path) -> None:
        super().__init__()
        self.description, self.name_or_path = description, str(folder)
        self.config = _Config(**description.config)
        self.generation_config = SimpleNamespace(**description.generation)
        int8 = description.dtype == "int8"
        self.dtype: torch.dtype = torch.float32 if int8 else getattr(torch, description.dtype)
        for file in _weight_files(folder):
            for name, weights in load_file(file).items():
                self._place(name, weights)
        if self.config.tie_word_embeddings and not hasattr(self, "lm_head"):
            self._place("lm_head.weight", self.model.embed_tokens.weight)
        layers = self.model.layers
        self.model.layers = torch.nn.ModuleList(
            layers.get_submodule(str(number)) for number in range(self.config.num_hidden_layers)
        )
        self.model.config, self.model.rotary_emb = self.config, _Rotation(description)
        for layer in self.model.layers:
            layer.self_attn.scaling, layer.mlp.act_fn = description.attention_scale, torch.nn.SiLU()
        if int8:
            Int8Weights(self, description.revision)
        self.eval()

    def widened(self) -> "BareModel":
        """With the layers that packing has left in its own dtype."""
        return self if self.description.dtype == "int8" else self.to(self.dtype)

    def _place(self, name: str, weights: torch.Tensor) -> None:
        """Projections are widened to float32 later, if packing leaves any."""
        *path, kind = name.split(".")
        module: torch.nn.Module = self
        for part in path:
            if not hasattr(module, part):
                linear = part.endswith(("_proj", "lm_head"))
                module.add_module(part, _linear() if linear else torch.nn.Module())
            module = getattr(module, part)
        if self.description.dtype == "int8":
            stays_mapped = weights.ndim == 2
        else:
            stays_mapped = self.dtype == torch.float32 and path[-1].endswith("_proj")
        weights = weights if stays_mapped else weights.to(self.dtype)
        if isinstance(module, torch.nn.Linear) and kind == "weight":
            module.out_features, module.in_features = weights.shape
        setattr(module, kind, torch.nn.Parameter(weights, requires_grad=False))

    @property
    def base_model(self) -> Any:
        return self.model

    def get_input_embeddings(self) -> Any:
        return self.model.embed_tokens

    def get_output_embeddings(self) -> Any:
        return self.lm_head

    def num_parameters(self) -> int:
        return self.description.parameters

    def can_generate(self) -> bool:
        return True


def _linear() -> torch.nn.Linear:
    return torch.nn.Linear(1, 1, bias=False, device="meta")


class _Rotation:
    def __init__(self, description: Description) -> None:
        self._frequencies = torch.tensor(description.frequencies, dtype=torch.float).repeat(2)
        self._scale = description.rope_scale

    def __call__(self, hidden: torch.Tensor, positions: torch.Tensor) -> list[torch.Tensor]:
        angles = positions[..., None] * self._frequencies
        return [(part * self._scale).to(hidden.dtype) for part in (angles.cos(), angles.sin())]

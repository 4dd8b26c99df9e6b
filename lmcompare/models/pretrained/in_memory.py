"""A Hugging Face model that the user holds, and may still be training. It is never changed."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import count
from typing import TYPE_CHECKING, Any, cast

from lmcompare.errors import InputError
from lmcompare.models.pretrained import architectures
from lmcompare.models.pretrained.loading import IN_MEMORY, Checkpoint, held_checkpoints

if TYPE_CHECKING:
    from lmcompare.models.pretrained.network import Network


@dataclass(eq=False, kw_only=True)
class InMemory(Checkpoint):
    """With no files and no commit, the checkpoint has no key, so nothing is ever stored for it."""

    module: Any
    tokenizer: Any
    _weights_probed: list[tuple[int, int]] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        self.commit = None
        self.config = self.module.config
        self.skeleton = self.module

    @property
    def dtype(self) -> str:
        """The weights' type, as the setting `dtype` names it. More precision counts as float32."""
        name = str(self.module.dtype).removeprefix("torch.")
        return name if name in ("bfloat16", "float16") else "float32"

    def network(self, device: str, dtype: str) -> "Network":
        """Probe the network again once its weights change: untrained ones can hide a fault."""
        weights = [(id(weight), _times_changed(weight)) for weight in self.module.parameters()]
        if weights != self._weights_probed:
            self._networks.clear()
            self._weights_probed = weights
        return super().network(str(self.module.device), dtype)

    def _read_network(self, device: str, dtype: str) -> "Network":
        from lmcompare.models.pretrained.network import Network

        return Network(self.module)

    def _read_tokenizer(self) -> Any:
        return deepcopy(self.tokenizer)  # since `Pieces` changes its settings


def hold(pair: Sequence[Any]) -> InMemory:
    """Name a model and its tokeniser, so that specs can refer to them while the result lives."""
    module: Any
    module, tokenizer = pair if len(pair) == 2 else (pair, None)
    kind = _kind_of(module)
    if not hasattr(tokenizer, "is_fast"):
        raise InputError(
            f"a {type(tokenizer).__name__} is no Hugging Face tokeniser; give (model, tokenizer)"
        )
    for copy in count(1):
        name = module.config.model_type + (f" {copy}" if copy > 1 else "") + IN_MEMORY
        new = InMemory(kind, name, module=module, tokenizer=tokenizer)
        held = cast(InMemory, held_checkpoints.setdefault(name, new))
        if held.module is module and held.tokenizer is tokenizer:
            break
    for part in ("pieces", "weights"):  # The vocabulary may have grown since it was last held.
        vars(held).pop(part, None)
    return held


def _kind_of(module: Any) -> str:
    # Asking the object itself spares importing transformers for something that is no model.
    is_from_transformers = any(one.__name__ == "PreTrainedModel" for one in type(module).__mro__)
    kind = architectures.kind_of(module.config) if is_from_transformers else None
    if kind and isinstance(module, architectures.classes_of(kind)[type(module.config)]):
        return kind
    raise InputError(
        f"a {type(module).__name__} is no causal or masked language model; give (model, "
        "tokenizer), with the model as AutoModelForCausalLM or AutoModelForMaskedLM makes it, and "
        "out of any wrapper, as peft's get_base_model() gives it"
    )


def _times_changed(weight: Any) -> int:
    return 0 if weight.is_inference() else weight._version

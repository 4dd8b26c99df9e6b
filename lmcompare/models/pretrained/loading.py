"""Finding a pretrained model, refusing one that cannot be used, and loading it once in each process."""

from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from lmcompare.errors import InputError
from lmcompare.models.pretrained.pieces import Pieces
from lmcompare.storage import digest, file_digest

if TYPE_CHECKING:
    from lmcompare.models.pretrained.network import Network

Kind = Literal["causal-lm", "masked-lm"]

_AUTO_CLASS = {"causal-lm": "AutoModelForCausalLM", "masked-lm": "AutoModelForMaskedLM"}
_NETWORKS_KEPT = 4


@dataclass(frozen=True)
class Source:
    """Where a model comes from. It is the key under which the loaded parts are kept."""

    kind: Kind
    name: str
    revision: str
    file_times: tuple[tuple[Path, int], ...]  # so that a folder which has been saved again is loaded again

    @classmethod
    def of(cls, kind: Kind, name: str, revision: str) -> "Source":
        files = sorted(Path(name).iterdir()) if Path(name).is_dir() else []
        return cls(kind, name, revision, tuple((file, file.stat().st_mtime_ns) for file in files if file.is_file()))

    def refusal(self, reason: str) -> InputError:
        return InputError(f"{self.kind}: {self.name} {reason}")

    def fingerprint(self) -> str:
        """A hash of the folder's files, or the commit on the hub."""
        if self.file_times:
            return digest([file_digest(file) for file, _ in self.file_times])
        from transformers.utils import cached_file

        return Path(cached_file(self.name, "config.json", revision=self.revision)).parent.name


@lru_cache
def load_config(source: Source) -> Any:
    config = _from_pretrained("AutoConfig", source)
    kind = _kind_of(config)
    if kind is None:
        raise source.refusal(f"is a {config.model_type} model, which is neither causal nor masked; choose another")
    if kind != source.kind:
        raise source.refusal(f"is a {kind.removesuffix('-lm')} language model; use {kind}:name={source.name}")
    return config


@lru_cache(maxsize=_NETWORKS_KEPT)
def load_pieces(source: Source) -> Pieces:
    config = load_config(source)
    tokenizer = _from_pretrained("AutoTokenizer", source)
    if not tokenizer.is_fast:
        raise source.refusal("has a tokeniser that gives no character offsets; choose a model with a tokenizer.json")
    # Where the tokeniser's files are missing, transformers makes one of special pieces alone.
    if tokenizer.vocab_size <= len(tokenizer.all_special_ids) + 1:
        raise source.refusal("has no tokeniser; save one beside the weights, with save_pretrained")
    size = config.get_text_config().vocab_size
    if tokenizer.vocab_size > size:
        raise source.refusal("has more pieces in its tokeniser than in its network; save the tokeniser that it learned")
    if source.kind == "masked-lm" and tokenizer.mask_token_id is None:
        raise source.refusal("has no mask token, so it is not a masked language model; choose another")
    return Pieces(tokenizer, size, f"{source.kind}: {source.name}")


@lru_cache(maxsize=_NETWORKS_KEPT)
def load_network(source: Source, device: str, dtype: str) -> "Network":
    config = load_config(source)
    import torch

    from lmcompare.models.pretrained.network import Network
    from lmcompare.models.torch_hardware import find_device

    found = find_device(device)
    module, report = _from_pretrained(
        _AUTO_CLASS[source.kind], source, config=config, dtype=getattr(torch, dtype), output_loading_info=True
    )
    if missing := sorted(report["missing_keys"]):
        raise source.refusal(
            f"is missing weights ({missing[0]}, of {len(missing)} in all), which would be random; "
            "choose a model that was saved with its language-model head"
        )
    network = Network(module.to(found).eval())
    # In half precision, rounding alone could fail this probe.
    if source.kind == "causal-lm" and dtype == "float32" and network.sees_later_pieces():
        raise source.refusal("sees the words after the one that it predicts; choose a left-to-right model")
    return network


@lru_cache
def count_weights(source: Source) -> int:
    """Without loading them."""
    config = load_config(source)
    import torch
    import transformers

    with torch.device("meta"):
        module = getattr(transformers, _AUTO_CLASS[source.kind]).from_config(config, trust_remote_code=False)
    module.tie_weights()
    return int(module.num_parameters())


def _kind_of(config: Any) -> Kind | None:
    import transformers

    # BERT and its kin have a class of each kind, and the configuration says which was trained.
    is_decoder = getattr(config, "is_decoder", False) or getattr(config, "causal", False)
    if type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING and not is_decoder:
        return "masked-lm"
    if type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING and not config.is_encoder_decoder:
        return "causal-lm"
    return None


def _from_pretrained(auto_class: str, source: Source, **options: Any) -> Any:
    if not (find_spec("transformers") and find_spec("torch")):
        raise InputError(f"{source.kind} needs transformers and torch: install lmcompare with its `hf` extra")
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return getattr(transformers, auto_class).from_pretrained(
            source.name, revision=source.revision, trust_remote_code=False, **options
        )
    except Exception as error:  # the hub's client and each weight format have errors of their own
        if Path(source.name).is_dir():
            remedy = "give a folder that save_pretrained wrote"
        else:
            remedy = "check the name and revision, and go online once to download it, or give a local folder"
        raise InputError(f"{source.kind}: cannot load {source.name}: {remedy} ({_first_line(error)})") from error


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")

"""A pretrained model is found, refused if it cannot be used, and loaded once in each process."""

from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from lmcompare.errors import InputError, install_advice
from lmcompare.models.pretrained.architectures import attention_options, longest_input, lost_weights
from lmcompare.models.pretrained.pieces import Pieces
from lmcompare.storage import digest, file_digest

if TYPE_CHECKING:
    from lmcompare.models.pretrained.network import Network

Kind = Literal["causal-lm", "masked-lm"]

_AUTO_CLASS = {"causal-lm": "AutoModelForCausalLM", "masked-lm": "AutoModelForMaskedLM"}
_CLASSES = {"causal-lm": "MODEL_FOR_CAUSAL_LM_MAPPING", "masked-lm": "MODEL_FOR_MASKED_LM_MAPPING"}
_NETWORKS_KEPT = 4
_ADAPTER_FILES = {"adapter_config.json", "adapter_model.safetensors", "adapter_model.bin"}
_NEEDS_OWN_CODE = (
    "needs code of its own, which lmcompare never runs; "
    "choose a version that transformers supports by itself, or upgrade transformers"
)


@dataclass(frozen=True)
class Source:
    """A source says where a model comes from. It is the key under which loaded parts are kept."""

    kind: str  # a Kind, or "pretrained" while that is not known
    name: str
    revision: str
    #: These make a folder that has been saved again a new source, which is loaded again.
    file_times: tuple[tuple[Path, int], ...]

    @classmethod
    def of(cls, kind: str, name: str, revision: str) -> "Source":
        folder = Path(name)
        paths = sorted(folder.iterdir()) if folder.is_dir() else []
        file_times = tuple((path, path.stat().st_mtime_ns) for path in paths if path.is_file())
        return cls(kind, name, revision, file_times)

    def refusal(self, reason: str) -> InputError:
        return InputError(f"{self.kind}: {self.name} {reason}")

    def fingerprint(self) -> str:
        """Return a hash of the folder's files, or the commit on the hub."""
        if self.file_times:
            return digest([file_digest(file) for file, _ in self.file_times])
        from transformers.utils import cached_file

        config_file = Path(cached_file(self.name, "config.json", revision=self.revision))
        return config_file.parent.name


def kind_named(name: str, revision: str) -> Kind:
    """Say whether the model with this id, or in this folder, is causal or masked."""
    source = Source.of("pretrained", name, revision)
    return _known_kind(source, _config_of_any_kind(source))


@lru_cache
def load_config(source: Source) -> Any:
    config = _config_of_any_kind(source)
    kind = _known_kind(source, config)
    if kind != source.kind:
        raise source.refusal(
            f"is a {kind.removesuffix('-lm')} language model; use {kind}:name={source.name}"
        )
    if _has_own_class(config, kind):
        raise source.refusal(_NEEDS_OWN_CODE)
    return config


def _config_of_any_kind(source: Source) -> Any:
    if not (find_spec("transformers") and find_spec("torch")):
        remedy = install_advice("hf")
        raise InputError(f"{source.kind}: {source.name} needs transformers and torch: {remedy}")
    if Path(source.name).is_dir() and source.revision != "main":
        raise source.refusal(
            f"is a folder, which has no revisions; leave out revision={source.revision}, "
            "or give the model's id on the hub"
        )
    if _has_adapter(source):
        raise source.refusal(
            "holds an adapter, such as LoRA, which would not be applied; merge it into its base "
            "model with peft's merge_and_unload(), and save that and the tokeniser in a new folder"
        )
    return _from_pretrained("AutoConfig", source)


def _known_kind(source: Source, config: Any) -> Kind:
    kind = _kind_of(config)
    if kind is None:
        raise source.refusal(
            f"is a {config.model_type} model, which is neither causal nor masked; choose another"
        )
    return kind


@lru_cache(maxsize=_NETWORKS_KEPT)
def load_pieces(source: Source) -> Pieces:
    config = load_config(source)
    tokenizer = _from_pretrained("AutoTokenizer", source)
    if not tokenizer.is_fast:
        raise source.refusal(
            "has a tokeniser that gives no character offsets; choose a model with a tokenizer.json"
        )
    # Where the tokeniser's files are missing, transformers makes one of special pieces alone.
    if tokenizer.vocab_size <= len(tokenizer.all_special_ids) + 1:
        raise source.refusal("has no tokeniser; save one beside the weights, with save_pretrained")
    text_config = config.get_text_config()
    if tokenizer.vocab_size > text_config.vocab_size:
        raise source.refusal(
            "has more pieces in its tokeniser than in its network; "
            "save the tokeniser that it learned"
        )
    if source.kind == "masked-lm" and tokenizer.mask_token_id is None:
        raise source.refusal(
            "has no mask token, so it is not a masked language model; choose another"
        )
    return Pieces(tokenizer, text_config, f"{source.kind}: {source.name}")


@lru_cache(maxsize=_NETWORKS_KEPT)
def load_network(source: Source, device: str, dtype: str) -> "Network":
    config = load_config(source)
    import torch

    from lmcompare.models.pretrained.network import Network
    from lmcompare.models.torch_hardware import find_device

    torch_device = find_device(device)
    module, report = _from_pretrained(
        _AUTO_CLASS[source.kind],
        source,
        config=config,
        dtype=getattr(torch, dtype),
        output_loading_info=True,
        **attention_options(config),
    )
    _require_matching_weights(source, module, report)
    network = Network(module.to(torch_device).eval())
    # In half precision, rounding alone could fail this probe.
    if source.kind == "causal-lm" and dtype == "float32" and network.sees_later_pieces():
        raise source.refusal(
            "sees the words after the one that it predicts; choose a left-to-right model"
        )
    return network


def _require_matching_weights(source: Source, module: Any, report: dict[str, Any]) -> None:
    """Refuse a network that lacks some of its weights, or has no place for some that matter."""
    missing = sorted(report["missing_keys"])
    if missing:
        raise source.refusal(
            f"is missing weights ({missing[0]}, of {len(missing)} in all), which would be random; "
            "choose a model that was saved with its language-model head"
        )
    lost = lost_weights(module, report["unexpected_keys"])
    if lost:
        raise source.refusal(
            f"has weights that the network would leave out ({lost[0]}, of {len(lost)} in all); "
            "merge any adapter into the model, and check that config.json belongs to these weights"
        )


def count_weights(source: Source) -> int:
    return int(_skeleton(source).num_parameters())


def count_positions(source: Source) -> int:
    return longest_input(_skeleton(source))


@lru_cache
def _skeleton(source: Source) -> Any:
    """Build the network with no weights loaded, which is enough to measure it."""
    config = load_config(source)
    import torch
    import transformers

    auto_class = getattr(transformers, _AUTO_CLASS[source.kind])
    with torch.device("meta"):
        module = auto_class.from_config(config, trust_remote_code=False)
    module.tie_weights()
    return module


def _has_adapter(source: Source) -> bool:
    if Path(source.name).is_dir():
        return any(file.name in _ADAPTER_FILES for file, _ in source.file_times)
    from transformers.utils import find_adapter_config_file

    try:
        return find_adapter_config_file(source.name, revision=source.revision) is not None
    except (OSError, ValueError):  # loading it will then say what is wrong with the name
        return False


def _has_own_class(config: Any, kind: Kind) -> bool:
    """Say whether the model names a class of its own, which transformers would silently replace.

    Phi-3 and others still name the code that transformers has since taken in, under the same name.
    """
    import transformers

    own_classes = getattr(config, "auto_map", None) or {}
    own = own_classes.get(_AUTO_CLASS[kind])
    if own is None:
        return False
    own_name = own.rpartition(".")[2]
    built_in_classes = getattr(transformers, _CLASSES[kind])
    built_in_name = built_in_classes[type(config)].__name__
    return own_name.lower() != built_in_name.lower()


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
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return getattr(transformers, auto_class).from_pretrained(
            source.name, revision=source.revision, trust_remote_code=False, **options
        )
    except Exception as error:  # the hub's client and each weight format have errors of their own
        if "trust_remote_code" in str(error):
            raise source.refusal(_NEEDS_OWN_CODE) from error
        if Path(source.name).is_dir():
            remedy = "give a folder that save_pretrained wrote"
        else:
            remedy = (
                "check the name and revision, and go online once to download it, "
                "or give a local folder"
            )
        cause = _first_line(error)
        raise InputError(f"{source.kind}: cannot load {source.name}: {remedy} ({cause})") from error


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")

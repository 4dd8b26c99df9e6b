"""Finding a pretrained model, refusing one that cannot be used, and loading it once a process."""

import gc
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal
from weakref import WeakSet, WeakValueDictionary

from lmcompare import score_store
from lmcompare.errors import InputError, install_advice
from lmcompare.models.pretrained import architectures
from lmcompare.models.pretrained.identity import (
    FileState,
    commit_on_hub,
    folder_digest,
    software_digest,
)
from lmcompare.models.pretrained.pieces import Pieces
from lmcompare.score_store import Value
from lmcompare.storage import digest

if TYPE_CHECKING:
    from lmcompare.models.pretrained.network import Network

Kind = Literal["causal-lm", "masked-lm"]

IN_MEMORY = " (in memory)"  # the end of such a model's name

_AUTO_CLASS = {"causal-lm": "AutoModelForCausalLM", "masked-lm": "AutoModelForMaskedLM"}
_CHECKPOINTS_CACHED = 4
_ADAPTER_FILES = {"adapter_config.json", "adapter_model.safetensors", "adapter_model.bin"}
_NEEDS_OWN_CODE = (
    "needs code of its own, which lmcompare never runs; "
    "choose a version that transformers supports by itself, or upgrade transformers"
)
_IS_QUANTISED = (
    "is quantised, in a way that cannot be loaded here; "
    "give the model from which it was made, with dtype=bfloat16 if memory is short"
)


@dataclass(eq=False)
class Checkpoint:
    """A model on the hub or in a folder. Each part is loaded when it is first needed."""

    kind: str  # a Kind, or "pretrained" while that is not known
    name: str
    revision: str = "main"
    files: tuple[FileState, ...] = ()
    _networks: dict[tuple[str, str], "Network"] = field(default_factory=dict, init=False)

    def refusal(self, reason: str) -> InputError:
        return InputError(f"{self.kind}: {self.name} {reason}")

    def fingerprint(self) -> str:
        """Return a hash of the folder's files, or the commit on the hub."""
        return folder_digest(self.files) if self.files else self.commit or uuid.uuid4().hex

    @cached_property
    def commit(self) -> str | None:
        """What the revision stands for on the hub. Every part is loaded from there."""
        return None if Path(self.name).is_dir() else commit_on_hub(self.name, self.revision)

    def key(self) -> str | None:
        """Hash the model's files and the software that reads them. None if they are not known."""
        if not (self.files or self.commit):
            return None
        return digest(self.kind, self.revision, self.fingerprint(), software_digest())

    def cached(self, question: Any, compute: Callable[[], Value]) -> Value:
        """Answer a question about the model, with nothing loaded if it has been asked before."""
        key = self.key()
        return score_store.cached(digest(key, question), compute) if key else compute()

    @cached_property
    def weights(self) -> int:
        return self.cached("weights", lambda: int(self.skeleton.num_parameters()))

    @cached_property
    def config(self) -> Any:
        config = self._read_config()
        kind = self._kind_of(config)
        if kind != self.kind:
            raise self.refusal(
                f"is a {kind.removesuffix('-lm')} language model; use {kind}:name={self.name}"
            )
        own_class = (getattr(config, "auto_map", None) or {}).get(_AUTO_CLASS[kind], "")
        # Phi-3 and others still name the code that transformers has since taken in.
        if own_class and not architectures.is_built_in(own_class, config, kind):
            raise self.refusal(_NEEDS_OWN_CODE)
        return config

    @cached_property
    def pieces(self) -> Pieces:
        config = self.config.get_text_config()
        tokenizer = self._read_tokenizer()
        if not tokenizer.is_fast:
            raise self.refusal(
                "has a tokeniser that gives no character offsets; "
                "choose a model with a tokenizer.json"
            )
        # Where the tokeniser's files are missing, transformers makes one of special pieces alone.
        if tokenizer.vocab_size <= len(tokenizer.all_special_ids) + 1:
            raise self.refusal(
                "has no tokeniser; save one beside the weights, with save_pretrained"
            )
        if tokenizer.vocab_size > config.vocab_size:
            raise self.refusal(
                "has more pieces in its tokeniser than in its network; "
                "give the tokeniser that it learned"
            )
        if self.kind == "masked-lm" and tokenizer.mask_token_id is None:
            raise self.refusal(
                "has no mask token, so it is not a masked language model; choose another"
            )
        pieces = Pieces(tokenizer, config, f"{self.kind}: {self.name}")
        if not pieces.keeps_spaces:
            raise self.refusal(
                "has a tokeniser that loses the spaces between words, as some releases of "
                "transformers make for byte-level Llama models; upgrade transformers"
            )
        return pieces

    @cached_property
    def skeleton(self) -> Any:
        """The network with no weights loaded, which is enough to measure it."""
        config = self.config
        with self._loading():
            import torch
            import transformers

            auto_class = getattr(transformers, _AUTO_CLASS[self.kind])
            with torch.device("meta"):
                module = auto_class.from_config(config, trust_remote_code=False)
        module.tie_weights()
        return module

    def network(self, device: str, dtype: str) -> "Network":
        if (device, dtype) not in self._networks:
            network = self._read_network(device, dtype)
            # In half precision, rounding alone could fail this probe.
            if self.kind == "causal-lm" and dtype == "float32" and network.sees_later_pieces():
                raise self.refusal(
                    "sees the words after the one that it predicts; choose a left-to-right model"
                )
            self._networks[device, dtype] = network
        return self._networks[device, dtype]

    def _read_config(self) -> Any:
        if Path(self.name).is_dir() and self.revision != "main":
            raise self.refusal(
                f"is a folder, which has no revisions; leave out revision={self.revision}, "
                "or give the model's id on the hub"
            )
        names = {file.path.name for file in self.files}
        if "config.json" not in names and any(name.endswith(".gguf") for name in names):
            raise self.refusal(_IS_QUANTISED)
        with self._loading():
            from transformers.utils import find_adapter_config_file

            if names & _ADAPTER_FILES or find_adapter_config_file(
                self.name, revision=self.commit or self.revision
            ):
                raise self.refusal(
                    "holds an adapter, such as LoRA, which would not be applied; merge it into its "
                    "base model with peft's merge_and_unload(), and save that and the tokeniser "
                    "in a new folder"
                )
            return self._from_pretrained("AutoConfig")

    def _kind_of(self, config: Any) -> Kind:
        kind = architectures.kind_of(config)
        if kind is None:
            raise self.refusal(
                f"is a {config.model_type} model, which is neither causal nor masked; "
                "choose another"
            )
        return kind

    def _read_tokenizer(self) -> Any:
        options = architectures.tokenizer_options(self.config)
        with self._loading():
            return self._from_pretrained("AutoTokenizer", **options)

    def _read_network(self, device: str, dtype: str) -> "Network":
        config = self.config
        import torch

        from lmcompare.models.pretrained.network import Network, speed_up
        from lmcompare.models.torch_hardware import find_device

        torch_device = find_device(device)
        is_quantised = architectures.is_quantised(config)
        with self._loading(is_quantised):
            module, report = self._from_pretrained(
                _AUTO_CLASS[self.kind],
                config=config,
                dtype=getattr(torch, dtype),
                output_loading_info=True,
                **architectures.attention_options(config),
            )
            module.to(torch_device)
        missing = sorted(report["missing_keys"])
        lost = architectures.lost_weights(module, report["unexpected_keys"])
        if is_quantised and (missing or lost):
            raise self.refusal(_IS_QUANTISED)
        if missing:
            raise self.refusal(
                f"is missing weights ({missing[0]}, of {len(missing)} in all), which would be "
                "random; choose a model that was saved with its language-model head"
            )
        if lost:
            raise self.refusal(
                f"has weights that the network would leave out ({lost[0]}, of {len(lost)} in all); "
                "merge any adapter into the model, and check that config.json belongs to them"
            )
        if torch_device.type != "cpu":
            _on_accelerators.add(self)
        speed_up(module)
        return Network(module)

    def _from_pretrained(self, auto_class: str, **options: Any) -> Any:
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        return getattr(transformers, auto_class).from_pretrained(
            self.name, revision=self.commit or self.revision, trust_remote_code=False, **options
        )

    @contextmanager
    def _loading(self, is_quantised: bool = False) -> Iterator[None]:
        """Turn a failure of the libraries into a refusal that gives its cause."""
        if not (find_spec("transformers") and find_spec("torch")):
            raise self.refusal(f"needs transformers and torch: {install_advice('hf')}")
        # The imports make a million objects that all stay, so collecting only wastes time.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # the hub's client and each weight format have their own errors
            raise self._explained(error, is_quantised) from error
        finally:
            if was_collecting:
                gc.enable()

    def _explained(self, error: Exception, is_quantised: bool) -> InputError:
        from huggingface_hub.errors import GatedRepoError

        cause = str(error).strip().partition("\n")[0].rstrip(".")
        if "trust_remote_code" in str(error):
            return self.refusal(_NEEDS_OWN_CODE)
        if any(isinstance(one, GatedRepoError) for one in (error, error.__cause__)):
            return self.refusal(
                "is gated; accept its terms on its page at huggingface.co, "
                "and then enter `hf auth login`"
            )
        if architectures.is_out_of_memory(error):
            return self.refusal(
                "does not fit in memory; choose a smaller model, or halve it with dtype=bfloat16"
            )
        if is_quantised:
            return self.refusal(f"{_IS_QUANTISED} ({cause})")
        if Path(self.name).is_dir():
            remedy = "give a folder that save_pretrained wrote"
        else:
            remedy = (
                "check the name and revision, and go online once to download it; "
                "a private model needs `hf auth login`"
            )
        return InputError(f"{self.kind}: cannot load {self.name}: {remedy} ({cause})")


#: By name, the models that are in the user's memory, for as long as a loaded model holds each.
held_checkpoints: WeakValueDictionary[str, Checkpoint] = WeakValueDictionary()
#: The checkpoints that have a network on another device than the processor.
_on_accelerators: WeakSet[Checkpoint] = WeakSet()
cached_checkpoint = lru_cache(maxsize=_CHECKPOINTS_CACHED)(Checkpoint)


def checkpoint_of(kind: Kind, name: str, revision: str) -> Checkpoint:
    """Return the process's one copy of a checkpoint. A folder that is saved again is a new one."""
    if name in held_checkpoints:
        return held_checkpoints[name]
    if name.endswith(IN_MEMORY):
        raise InputError(
            f"{name} is not in this process; load it again, and use no scheduler, "
            "or else save it with save_pretrained and give its folder"
        )
    return cached_checkpoint(kind, name, revision, _files_in(Path(name)))


def make_room_for(checkpoint: Checkpoint) -> None:
    """Drop the other models that were put on a GPU, since one GPU holds one."""
    for other in set(_on_accelerators) - {checkpoint}:
        other._networks.clear()
        _on_accelerators.discard(other)


def kind_named(name: str, revision: str) -> Kind:
    checkpoint = Checkpoint("pretrained", name, revision, _files_in(Path(name)))
    return checkpoint.cached("kind", lambda: checkpoint._kind_of(checkpoint._read_config()))


def _files_in(folder: Path) -> tuple[FileState, ...]:
    paths = sorted(folder.iterdir()) if folder.is_dir() else []
    return tuple(FileState.of(path) for path in paths if path.is_file())

"""A pretrained masked language model from Hugging Face, scored on our slots and candidates."""

from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from lmcompare.errors import InputError
from lmcompare.models.contract import Cost, Model
from lmcompare.numerics.threads import thread_count
from lmcompare.storage import digest, file_digest
from lmcompare.text.encoded import Text

_PIECES_A_BATCH = 2048


@dataclass
class MaskedLM(Model):
    """Any Hugging Face masked language model. Every slot gets exactly one mask, whatever its word."""

    name: Annotated[str, Field(description="a model id, or a local folder")]
    window: Annotated[int, Field(ge=1, description="at most this many word pieces on each side of the mask")] = 128

    caveat = "pretrained on other text"

    def _load(self, kind: str) -> Any:
        if not (find_spec("transformers") and find_spec("torch")):
            raise InputError("masked-lm needs transformers and torch: install lmcompare with its `hf` extra")
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            return getattr(transformers, kind).from_pretrained(self.name, trust_remote_code=False)
        except Exception as error:  # the hub's client and each weight format have errors of their own
            raise InputError(f"masked-lm: cannot load {self.name}: {str(error).strip().splitlines()[0]}") from error

    def prepare(self, train: Text) -> str:
        config = self._load("AutoConfig")
        if self._load("AutoTokenizer").mask_token_id is None:
            raise InputError(f"masked-lm: {self.name} has no mask token, so it is not a masked language model")
        width, depth = getattr(config, "hidden_size", 1024), getattr(config, "num_hidden_layers", 24)
        self._weights = width * (12 * width * depth + getattr(config, "vocab_size", 0))
        if Path(self.name).is_dir():
            return digest([file_digest(path) for path in sorted(Path(self.name).iterdir()) if path.is_file()])
        from transformers.utils import cached_file

        return Path(cached_file(self.name, "config.json") or "").parent.name  # the revision's commit

    def fit(self, train: Text, dev: Text | None) -> None:
        """Nothing is learned but the counts by which candidates share a piece's probability."""
        tokenizer, vocabulary = self._load("AutoTokenizer"), train.vocabulary
        # The space makes byte-level tokenisers give the form that a word has inside a sentence.
        spelt = tokenizer(
            [f" {word}" for word in vocabulary.words], add_special_tokens=False, split_special_tokens=True
        )
        unknown = [tokenizer.mask_token_id if tokenizer.unk_token_id is None else tokenizer.unk_token_id]
        self.pieces_ = [pieces or unknown for pieces in spelt["input_ids"]]
        self.pieces_[vocabulary.unk] = unknown
        framed = tokenizer(tokenizer.mask_token)["input_ids"]
        self.mask_, at = tokenizer.mask_token_id, framed.index(tokenizer.mask_token_id)
        self.opening_, self.closing_ = framed[:at], framed[at + 1 :]
        self.longest_input_ = min(int(tokenizer.model_max_length), 2**20)
        special = set(tokenizer.all_special_ids)
        # Group -1 is everything that is not a candidate's one piece.
        own = [pieces[0] if len(pieces) == 1 and pieces[0] not in special else -1 for pieces in self.pieces_]
        self.group_pieces_, self.group_ = np.unique(own, return_inverse=True)
        counts = train.counts() + 1
        self.log_share_ = np.log(counts / np.bincount(self.group_, counts)[self.group_])

    @cached_property
    def _network(self) -> Any:
        return self._load("AutoModelForMaskedLM").float().eval()

    def log_probs(self, sentences: Text) -> np.ndarray:
        positions = getattr(self._network.config, "max_position_embeddings", self.longest_input_) - 2
        room = min(self.longest_input_, positions) - len(self.opening_) - len(self.closing_) - 1
        window = min(self.window, room // 2)
        inputs = []
        for sentence in sentences:
            words = [self.pieces_[token] for token in sentence.tolist()]
            for slot in range(len(words)):
                left = list(chain(*words[max(0, slot - window) : slot]))[-window:]
                right = list(chain(*words[slot + 1 : slot + 1 + window]))[:window]
                inputs.append(
                    ([*self.opening_, *left, self.mask_, *right, *self.closing_], len(self.opening_) + len(left))
                )
        # Inputs of one length go together: padding would let the other slots affect a slot's rounding.
        lengths = np.array([len(pieces) for pieces, _ in inputs])
        result = np.empty((len(inputs), len(self.group_)), np.float32)
        for length in np.unique(lengths):
            slots = np.flatnonzero(lengths == length)
            for batch in np.array_split(slots, min(len(slots), -(-len(slots) * length // _PIECES_A_BATCH))):
                result[batch] = (
                    self._group_log_probs([inputs[slot] for slot in batch])[:, self.group_] + self.log_share_
                )
        return result

    def _group_log_probs(self, inputs: list[tuple[list[int], int]]) -> np.ndarray:
        import torch

        torch.set_num_threads(thread_count())
        pieces, masks = (torch.tensor(column) for column in zip(*inputs, strict=True))
        rows = torch.arange(len(inputs))

        def masks_only(module: Any, arguments: Any) -> Any:
            return (arguments[0][rows, masks][:, None],)

        # The output layer is a third of the work, and only the mask's row of it is needed.
        with torch.inference_mode(), self._network.get_output_embeddings().register_forward_pre_hook(masks_only):
            logits = self._network(input_ids=pieces).logits
            log_probs = (logits[:, 0] if logits.shape[1] == 1 else logits[rows, masks]).double().log_softmax(1)
            own = torch.as_tensor(self.group_pieces_[1:])
            groups = log_probs[:, own]
            rest = log_probs.index_fill(1, own, -torch.inf).logsumexp(1, keepdim=True)
            return torch.cat([rest, groups], 1).numpy()

    def cost(self, train: Text, test: Text) -> Cost:
        pieces = float((test.lengths * np.minimum(test.lengths + 5, 2 * self.window)).sum())
        return Cost(10 + 2e-11 * self._weights * pieces, 8e8 + 8 * self._weights, "use a smaller model")

    def parameters(self) -> int:
        return int(self._network.num_parameters())

    def notes(self) -> list[str]:
        return [
            "It was pretrained on other text, which may include the test text. "
            f"{int((self.group_ == 0).sum()) - 1:,} candidates are not one word piece; with <unk>, they share the "
            "probability of all pieces that are no candidate, in proportion to their training counts."
        ]

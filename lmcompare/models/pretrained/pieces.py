"""A pretrained model's own pieces: cutting text into them, and telling which word each belongs to."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import regex

from lmcompare.errors import InputError
from lmcompare.text.encoded import offsets_of

# Stands for earlier text. It is punctuation, so WordPiece splits it off, and too rare to merge with what follows.
_EARLIER_TEXT = "¶"
_AT_FIRST_WORD = regex.compile(r"""(?:^|\s)[\p{Ps}\p{Pi}"']*$""")


class Aligned(NamedTuple):
    """Word i of an item is `pieces[offsets[i] : offsets[i + 1]]`, which is never empty."""

    pieces: list[int]
    offsets: np.ndarray

    def sum_by_word(self, by_piece: np.ndarray) -> np.ndarray:
        return np.add.reduceat(by_piece, self.offsets[:-1])


class Pieces:
    """Whatever is typed is text: `[MASK]` and `<|endoftext|>` are cut up like any other word."""

    def __init__(self, tokenizer: Any, size: int, owner: str) -> None:
        """`size` is the number of the network's outputs, and `owner` names the model in messages."""
        self.size, self._owner = size, owner
        self.longest_input = int(tokenizer.model_max_length)
        self.mask: int = tokenizer.mask_token_id
        self.unknown: int | None = tokenizer.unk_token_id
        self.is_end = np.arange(size) == tokenizer.eos_token_id
        # A model with no start token has seen its texts begin after the end of the one before.
        self.start: int | None = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
        self._backend = tokenizer.backend_tokenizer
        marked = {piece for piece, token in self._backend.get_added_tokens_decoder().items() if token.special}
        self.special = marked | set(tokenizer.all_special_ids)
        self._read_plain_text_only()
        framed = self._backend.encode("a")
        inside = [place for place, sequence in enumerate(framed.sequence_ids) if sequence is not None]
        self.opening: list[int] = framed.ids[: inside[0]]
        self.closing: list[int] = framed.ids[inside[-1] + 1 :]

    def _read_plain_text_only(self) -> None:
        from tokenizers import Regex, models, pre_tokenizers

        backend = self._backend
        backend.no_truncation()
        backend.no_padding()
        backend.encode_special_tokens = True
        if isinstance(backend.model, models.Unigram) and self.special:
            # It has the special pieces among its ordinary ones too, so cut each after its first character.
            names = "|".join(regex.escape(backend.id_to_token(piece)) for piece in sorted(self.special))
            steps = [backend.pre_tokenizer, pre_tokenizers.Split(Regex(f"(?={names})."), "merged_with_previous")]
            backend.pre_tokenizer = pre_tokenizers.Sequence([step for step in steps if step is not None])

    def cut(self, text: str) -> list[int]:
        """The pieces of text that starts an input."""
        return self._backend.encode(text, add_special_tokens=False).ids

    def cut_continuation(self, text: str) -> list[int]:
        """The pieces of text that follows other text, with a space between only if it starts with one."""
        encoding = self._backend.encode(_EARLIER_TEXT + text, add_special_tokens=False)
        placed = zip(encoding.ids, encoding.offsets, strict=True)
        return [piece for piece, (_, stop) in placed if stop > len(_EARLIER_TEXT)]

    def align(self, item: str) -> Aligned:
        """By character offsets. A space belongs to the word after it."""
        words = item.split()
        encoding = self._backend.encode(" ".join(words), add_special_tokens=False)
        spans = np.array(encoding.offsets, np.int64).reshape(-1, 2)
        word_stops = np.cumsum([len(word) + 1 for word in words], dtype=np.int64) - 1
        owners = word_stops.searchsorted(spans[:, 0], "right")
        runs_on = spans[:, 1] > word_stops[owners]
        if runs_on.any():
            raise self._unaligned(
                words, int(owners[runs_on][0]), "one of the model's pieces runs on into the next word"
            )
        counts = np.bincount(owners, minlength=len(words))
        if not counts.all():
            raise self._unaligned(words, int(counts.argmin()), "the model's tokeniser drops it")
        return Aligned(encoding.ids, offsets_of(counts))

    def _unaligned(self, words: list[str], place: int, cause: str) -> InputError:
        around = " ".join(words[max(0, place - 4) : place + 5])
        return InputError(f"{self._owner} cannot score the word {words[place]!r} in {around!r}: {cause}")

    def unknown_words(self, item: Aligned) -> np.ndarray:
        return item.sum_by_word(np.array([piece == self.unknown for piece in item.pieces], np.int64)) > 0

    @cached_property
    def texts(self) -> list[str]:
        """What each piece adds to a text, with its leading space. Special and unused pieces add nothing."""
        earlier = self.cut("a")
        skipped = len(self._backend.decode(earlier, skip_special_tokens=False))
        return [
            "" if piece in self.special else self._backend.decode([*earlier, piece], False)[skipped:]
            for piece in range(self.size)
        ]

    @cached_property
    def spaced(self) -> np.ndarray:
        """Which pieces begin with white space, line breaks included."""
        return np.array([text[:1].isspace() for text in self.texts])

    @cached_property
    def spaces_first_word(self) -> bool:
        """Whether the first word is cut as if a space came before it, as in SentencePiece but not GPT-2."""
        return self.cut("a") == self.cut_continuation(" a")

    def whole_words(self, log_probs: np.ndarray, before: str) -> dict[str, float]:
        """Of the pieces' log-probabilities, those that can be a word or a punctuation mark after `before`."""
        needs_no_space = bool(_AT_FIRST_WORD.search(before.rstrip())) and not self.spaces_first_word
        words: dict[str, float] = {}
        for text, log_prob in zip(self.texts, log_probs.tolist(), strict=True):
            word = text.removeprefix(" ")
            is_one_word = word.split() == [word] and "\ufffd" not in word  # the mark of part of a character
            continues_a_word = word == text and any(map(str.isalnum, word)) and not needs_no_space
            if is_one_word and not continues_a_word:
                words[word] = float(np.logaddexp(words[word], log_prob)) if word in words else log_prob
        return words

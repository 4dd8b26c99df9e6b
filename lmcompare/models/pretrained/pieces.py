"""A pretrained model's tokeniser: how it cuts text into pieces, and what each piece spells."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import regex

from lmcompare.models.pretrained.text_edges import end_pieces, start_pieces
from lmcompare.text.frame import Frame

#: A piece's text has this mark where the piece holds only part of a character.
BROKEN_CHARACTER = "\ufffd"

# This stands for earlier text. It is punctuation, so WordPiece splits it off, and it is too rare
# to merge with what follows.
_EARLIER_TEXT = "¶"
# Byte-level tokenisers keep `'s` whole only after a letter, so a rare letter stands before it.
_EARLIER_WORD = "ŋ"
_ENDS_WORD = regex.compile(rf"[^\p{{L}}\p{{M}}\p{{N}}{BROKEN_CHARACTER}]")
_WITHIN_WORD = regex.compile(rf" | ?[\p{{L}}\p{{M}}\p{{N}}{BROKEN_CHARACTER}]+")
_AT_FIRST_WORD = regex.compile(r"""(?:^|\s)[\p{Ps}\p{Pi}"']*$""")


class Pieces:
    """Whatever is typed is text: `[MASK]` and `<|endoftext|>` are cut up like any other word."""

    def __init__(self, tokenizer: Any, config: Any, owner: str) -> None:
        """Take a tokeniser, its network's `config`, and the `owner` that messages name."""
        self.size: int = config.vocab_size
        self.owner = owner
        self.longest_input = int(tokenizer.model_max_length)
        self.mask: int = tokenizer.mask_token_id
        self.unknown: int | None = tokenizer.unk_token_id
        self._backend = tokenizer.backend_tokenizer
        added = self._backend.get_added_tokens_decoder()
        marked = {piece for piece, entry in added.items() if entry.special}
        self.special = marked | set(tokenizer.all_special_ids)
        self._read_plain_text_only()

        self.opening, self.closing = self._frame()
        predicted = {piece for piece in self.special if piece < self.size}
        self.start = start_pieces(tokenizer, config, self.opening, predicted)
        ends = end_pieces(tokenizer, self.closing, predicted)
        self.is_end = np.isin(np.arange(self.size), ends)

    def _frame(self) -> tuple[list[int], list[int]]:
        """Return the special pieces that the tokeniser puts before a text, and those after it."""
        framed = self._backend.encode("a")
        inside = [place for place, text in enumerate(framed.sequence_ids) if text is not None]
        return framed.ids[: inside[0]], framed.ids[inside[-1] + 1 :]

    def _read_plain_text_only(self) -> None:
        from tokenizers import Regex, models, pre_tokenizers

        backend = self._backend
        backend.no_truncation()
        backend.no_padding()
        backend.encode_special_tokens = True
        if isinstance(backend.model, models.Unigram) and self.special:
            # It has the special pieces among its ordinary ones too, so cut each after its first
            # character.
            names = [regex.escape(self.name_of(piece)) for piece in sorted(self.special)]
            first_character = Regex(f"(?={'|'.join(names)}).")
            steps = [] if backend.pre_tokenizer is None else [backend.pre_tokenizer]
            steps.append(pre_tokenizers.Split(first_character, "merged_with_previous"))
            backend.pre_tokenizer = pre_tokenizers.Sequence(steps)

    def encode(self, text: str) -> Any:
        """Return the `Encoding` of text that starts an input, with no special pieces."""
        return self._backend.encode(text, add_special_tokens=False)

    def cut(self, text: str) -> list[int]:
        return self.encode(text).ids

    def cut_continuation(self, text: str) -> list[int]:
        """Return the pieces of text that follows other text. No space is put between the two."""
        earlier = _EARLIER_WORD if text.startswith("'") else _EARLIER_TEXT
        encoding = self.encode(earlier + text)
        placed = zip(encoding.ids, encoding.offsets, strict=True)
        return [piece for piece, (_, stop) in placed if stop > len(earlier)]

    def decode(self, pieces: Sequence[int]) -> str:
        return self._backend.decode(pieces, skip_special_tokens=False)

    def named(self, name: str) -> int | None:
        """Return the piece that has this name in the tokeniser, if the network knows it too."""
        piece = self._backend.token_to_id(name)
        return piece if piece is not None and piece < self.size else None

    def name_of(self, piece: int) -> str:
        return self._backend.id_to_token(piece)

    def starting_with(self, beginning: str) -> list[int]:
        def opening_of(piece: int) -> str:
            return self.texts[piece][: len(beginning)]

        first = bisect_left(self._by_text, beginning, key=opening_of)
        stop = bisect_right(self._by_text, beginning, key=opening_of)
        return self._by_text[first:stop]

    @cached_property
    def _by_text(self) -> list[int]:
        return sorted(range(self.size), key=self.texts.__getitem__)

    @cached_property
    def texts(self) -> list[str]:
        """What each piece adds to a text, with its leading space. Special pieces add nothing."""
        earlier = self.cut("a")
        skipped = len(self.decode(earlier))
        texts = [self.decode([*earlier, piece])[skipped:] for piece in range(self.size)]
        return ["" if piece in self.special else text for piece, text in enumerate(texts)]

    @cached_property
    def spaced(self) -> np.ndarray:
        """Mask of the pieces that begin with white space, line breaks included."""
        return np.array([text[:1].isspace() for text in self.texts])

    @cached_property
    def ends_word(self) -> np.ndarray:
        """Mask of the pieces that end the text, or begin with anything but a letter or digit."""
        ends = np.array([bool(_ENDS_WORD.match(text)) for text in self.texts]) | self.is_end
        # Part of a character counts as a letter, unless it is how the usual marks begin.
        for mark in "’”“—…":
            for first in self.cut_continuation(mark)[:1]:
                ends[first] |= self.texts[first].startswith(BROKEN_CHARACTER)
        return ends

    @property
    def keeps_spaces(self) -> bool:
        """Whether a space between two words survives encoding and decoding."""
        return " " in self.decode(self.cut("a a")).strip()

    @cached_property
    def within_word(self) -> np.ndarray:
        """Mask of the pieces that hold only letters, digits or their bytes, after any space."""
        return np.array([bool(_WITHIN_WORD.fullmatch(text)) for text in self.texts])

    @cached_property
    def spaces_first_word(self) -> bool:
        """Whether a first word is cut as if after a space, as in SentencePiece, not GPT-2."""
        return self.cut("a") == self.cut_continuation(" a")

    def whole_words(
        self, log_probs: np.ndarray, before: str, count: int | None = None
    ) -> dict[str, float]:
        """Return the `count` likeliest words or marks of one piece after `before`, best first."""
        spellings, spelling_of, is_whole, continues_word = self._as_words
        is_first_word = bool(_AT_FIRST_WORD.search(before.rstrip()))
        needs_space = self.spaces_first_word or not is_first_word
        if needs_space and not Frame(before, "").is_unspaced:
            is_whole = is_whole & ~continues_word
        # A mark has one piece with a space and one without, and both count towards it.
        totals = np.bincount(spelling_of, np.exp(log_probs, dtype=float) * is_whole)
        least = np.partition(totals, -count)[-count] if count and count < len(totals) else 0
        chosen = np.flatnonzero((totals >= least) & (totals > 0))
        best = chosen[np.argsort(-totals[chosen], kind="stable")[:count]]
        return dict(zip(spellings[best], np.log(totals[best]).tolist(), strict=True))

    @cached_property
    def _as_words(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The distinct spellings; and by piece, its spelling and whether it can be a word.

        The last array marks the pieces that would carry on an earlier word, for want of a space.
        """
        words = [text.removeprefix(" ") for text in self.texts]
        spellings, spelling_of = np.unique(np.array(words, object), return_inverse=True)
        is_whole = [word.split() == [word] and BROKEN_CHARACTER not in word for word in words]
        has_letter = np.array([any(map(str.isalnum, word)) for word in words])
        return spellings, spelling_of, np.array(is_whole), has_letter & ~self.spaced

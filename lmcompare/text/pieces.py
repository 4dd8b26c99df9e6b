"""Tokens are cut into pieces by byte-pair encoding (BPE), which gives an open vocabulary.

The last piece of each token ends in a mark, as in `un` `able▁`. So a token's probability is the
product of its pieces'. A character that is no piece is spelt in bytes, such as `<0xC3>` `<0xA9>`.
"""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from lmcompare.text.markers import UNK

END_MARK = "▁"
FEWEST_PIECES = 300
_FIXED_PIECES = 258  # the bytes, <unk> and the mark
# SentencePiece would take the first two for marks of its own, and cannot read the others.
_ALWAYS_IN_BYTES = re.compile("([▁▅\0\ud800-\udfff])")
_BYTE_PIECE = re.compile("<0x([0-9A-F]{2})>")
_LONGEST_LEARNED_TOKEN = 200  # characters
_CONTINUATION_BYTES = range(0x80, 0xC0)  # in UTF-8
_ERRORS_ONLY = 2


@dataclass(frozen=True)
class PieceCutter:
    """The pieces that were learned, as SentencePiece stores them."""

    stored: bytes = field(repr=False)

    @classmethod
    def learn(cls, counts: Mapping[str, int], size: int) -> "PieceCutter":
        """Learn `size` pieces from how often each token occurs, or as many as the tokens allow."""
        import sentencepiece

        stored = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=_training_lines(counts, size),
            input_format="tsv",
            model_writer=stored,
            model_type="bpe",
            vocab_size=size,
            hard_vocab_limit=False,
            byte_fallback=True,
            character_coverage=1.0,
            normalization_rule_name="identity",
            # The mark is added here, since a token may be cut in several stretches.
            add_dummy_prefix=False,
            remove_extra_whitespaces=False,
            treat_whitespace_as_suffix=True,
            # Otherwise `n't` and `1st` could never be one piece.
            split_by_unicode_script=False,
            split_by_number=False,
            bos_id=-1,
            eos_id=-1,
            num_threads=1,
            minloglevel=_ERRORS_ONLY,
        )
        return cls(stored.getvalue())

    @cached_property
    def _processor(self) -> Any:
        import sentencepiece

        return sentencepiece.SentencePieceProcessor(model_proto=self.stored)

    @property
    def spellings(self) -> list[str]:
        """List every piece, with `<unk>` and the bytes."""
        return [self._processor.id_to_piece(number) for number in range(len(self._processor))]

    def cut(self, token: str) -> list[str]:
        """Return a token's pieces. A literal `<unk>` stays whole."""
        if token == UNK:
            return [UNK]
        # The stretches alternate with the characters at which they were split.
        *parts, last_stretch = _ALWAYS_IN_BYTES.split(token)
        pieces = []
        for stretch, character in zip(parts[::2], parts[1::2], strict=True):
            pieces += self._processor.encode(stretch, out_type=str)
            pieces += [f"<0x{byte:02X}>" for byte in character.encode(errors="surrogatepass")]
        return pieces + self._processor.encode(last_stretch + END_MARK, out_type=str)


def ends_token(piece: str) -> bool:
    return piece.endswith(END_MARK) or piece == UNK


def joined_pieces(pieces: Iterable[str], errors: str) -> str:
    """Spell out pieces. `errors` is as in `bytes.decode`, for bytes that make no character."""
    spelt = b""
    for piece in pieces:
        byte = _BYTE_PIECE.fullmatch(piece)
        spelt += bytes.fromhex(byte[1]) if byte else piece.removesuffix(END_MARK).encode()
    return spelt.decode(errors=errors)


def characters_in(piece: str) -> int:
    """Count the characters of its token that begin in a piece."""
    byte = _BYTE_PIECE.fullmatch(piece)
    if byte:
        return 0 if int(byte[1], 16) in _CONTINUATION_BYTES else 1
    return len(piece.removesuffix(END_MARK))


def _training_lines(counts: Mapping[str, int], size: int) -> Iterator[str]:
    """Yield each stretch of a token that has no character in bytes, with a tab and its count."""
    counts = {
        token: count
        for token, count in counts.items()
        if count > 0 and token != UNK and len(token) <= _LONGEST_LEARNED_TOKEN
    }
    alphabet = _alphabet(counts, size)
    yield f"{END_MARK}\t1"  # so that even an empty text has a line
    for token in sorted(counts):
        spaced = "".join(character if character in alphabet else " " for character in token)
        for stretch in (spaced + END_MARK).split():
            yield f"{stretch}\t{counts[token]}"


def _alphabet(counts: Mapping[str, int], size: int) -> set[str]:
    """Choose the characters that are pieces. They may fill half of the room that is free.

    Those seen once are left out, so that models learn how likely the bytes are.
    """
    frequencies: Counter[str] = Counter()
    for token, count in counts.items():
        for character in _ALWAYS_IN_BYTES.sub("", token):
            frequencies[character] += count
    repeated = sorted(character for character, count in frequencies.items() if count > 1)
    commonest_first = sorted(repeated, key=frequencies.__getitem__, reverse=True)
    room = (size - _FIXED_PIECES) // 2
    return set(commonest_first[:room])

"""Sentences into token ids, with no Python object for each word of the text."""

from array import array
from collections.abc import Sequence

import numpy as np

from lmcompare.numerics.jit import kernel
from lmcompare.text.encoded import offsets_of
from lmcompare.text.tokenizer import Tokenizer

_WORDS_REMEMBERED = 500_000
_BUCKETS = 2**17
_SPACE, _TAB, _NEWLINE = b" \t\n"
_FNV_BASIS, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)


class Numbering:
    """Gives out ids in order of first appearance. Only each batch's distinct words reach the tokeniser."""

    def __init__(self) -> None:
        self.ids: dict[str, int] = {}
        self._word_ids: dict[Tokenizer, dict[str, bytes]] = {}

    def encode(
        self, sentences: Sequence[str], tokenizer: Tokenizer
    ) -> tuple[np.ndarray, np.ndarray]:
        """The ids of the sentences' tokens, and where each sentence's stop. Sentences hold no line breaks."""
        letters = np.frombuffer(
            "\n".join([*sentences, ""]).encode(errors="surrogatepass"), np.uint8
        )
        words, sentence_stops, distinct = _number_words(letters, len(sentences))
        known = self._word_ids.setdefault(tokenizer, {})
        if len(known) > _WORDS_REMEMBERED:
            known.clear()
        typed = distinct.tobytes().decode(errors="surrogatepass").split(" ")[:-1]
        for word in typed:
            if word not in known:
                ids = [
                    self.ids.setdefault(token, len(self.ids)) for token in tokenizer.tokens(word)
                ]
                known[word] = array("i", ids).tobytes()
        packed = [known[word] for word in typed]
        word_ids = np.frombuffer(b"".join(packed), np.int32)
        return _expand(
            words, sentence_stops, word_ids, offsets_of(list(map(len, packed))) // word_ids.itemsize
        )


@kernel
def _number_words(letters: np.ndarray, lines: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each word's number, where each line's words stop, and the distinct words with a space after each.

    Words end at spaces, tabs and line ends. Rarer white space stays within them, for the tokeniser to split at.
    """
    most_words = len(letters) // 2 + 1
    words, line_stops = np.empty(most_words, np.int32), np.empty(lines, np.int64)
    distinct, distinct_starts = np.empty(len(letters), np.uint8), np.empty(most_words, np.int64)
    # A hash table, with a chain of word numbers for each bucket.
    first_in_bucket, next_in_bucket = (
        np.full(_BUCKETS, -1, np.int32),
        np.empty(most_words, np.int32),
    )
    count = distinct_count = used = line = start = 0
    hashed = _FNV_BASIS
    for stop, letter in enumerate(letters):
        if letter != _SPACE and letter != _TAB and letter != _NEWLINE:
            hashed = (hashed ^ letter) * _FNV_PRIME
            continue
        if stop > start:
            bucket = (hashed ^ hashed >> np.uint64(32)) % np.uint64(_BUCKETS)
            number = first_in_bucket[bucket]
            while number >= 0:
                stored, i = distinct_starts[number], start
                while i < stop and distinct[stored] == letters[i]:
                    stored, i = stored + 1, i + 1
                if i == stop and distinct[stored] == _SPACE:
                    break
                number = next_in_bucket[number]
            if number < 0:
                number = distinct_count
                distinct_count += 1
                next_in_bucket[number], first_in_bucket[bucket] = first_in_bucket[bucket], number
                distinct_starts[number] = used
                for i in range(start, stop + 1):
                    distinct[used] = letters[i] if i < stop else _SPACE
                    used += 1
            words[count] = number
            count += 1
        if letter == _NEWLINE:
            line_stops[line] = count
            line += 1
        start, hashed = stop + 1, _FNV_BASIS
    return words[:count], line_stops, distinct[:used]


@kernel
def _expand(
    words: np.ndarray, sentence_stops: np.ndarray, word_ids: np.ndarray, word_offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Replace word w by the ids word_ids[word_offsets[w] : word_offsets[w + 1]]."""
    count = 0
    for word in words:
        count += word_offsets[word + 1] - word_offsets[word]
    tokens, token_stops = np.empty(count, np.int32), np.empty_like(sentence_stops)
    count = start = 0
    for sentence, stop in enumerate(sentence_stops):
        for i in range(start, stop):
            for token in range(word_offsets[words[i]], word_offsets[words[i] + 1]):
                tokens[count] = word_ids[token]
                count += 1
        token_stops[sentence], start = count, stop
    return tokens, token_stops

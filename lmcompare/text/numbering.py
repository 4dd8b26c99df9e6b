"""Sentences become token ids, with no Python object for each word of the text."""

from array import array
from collections.abc import Sequence

import numpy as np

from lmcompare.numerics.jit import kernel
from lmcompare.text.encoded import offsets_of
from lmcompare.text.tokenizer import Tokenizer

_WORDS_REMEMBERED = 500_000
_BUCKETS = 2**17
_SPACE = ord(" ")
_TAB = ord("\t")
_NEWLINE = ord("\n")
_FNV_BASIS = np.uint64(0xCBF29CE484222325)
_FNV_PRIME = np.uint64(0x100000001B3)


class Numbering:
    """Gives out ids in order of first appearance. Only distinct words reach the tokeniser."""

    def __init__(self) -> None:
        self.ids: dict[str, int] = {}
        self._word_ids: dict[Tokenizer, dict[str, bytes]] = {}

    def encode(
        self, sentences: Sequence[str], tokenizer: Tokenizer
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the ids of the sentences' tokens, and where each sentence's ids stop.

        The sentences must hold no line breaks.
        """
        lines = "\n".join([*sentences, ""]).encode(errors="surrogatepass")
        letters = np.frombuffer(lines, np.uint8)
        words, sentence_stops, distinct_letters = _number_words(letters, len(sentences))
        distinct = distinct_letters.tobytes().decode(errors="surrogatepass")
        word_ids, word_offsets = self._ids_of(distinct.split(" ")[:-1], tokenizer)
        return _expand(words, sentence_stops, word_ids, word_offsets)

    def _ids_of(self, words: list[str], tokenizer: Tokenizer) -> tuple[np.ndarray, np.ndarray]:
        """Return the ids of the words' tokens, and the offsets of each word's ids among them."""
        known = self._word_ids.setdefault(tokenizer, {})
        if len(known) > _WORDS_REMEMBERED:
            known.clear()
        for word in words:
            if word not in known:
                ids = array("i")
                for token in tokenizer.tokens(word):
                    ids.append(self.ids.setdefault(token, len(self.ids)))
                known[word] = ids.tobytes()
        packed = [known[word] for word in words]
        word_ids = np.frombuffer(b"".join(packed), np.int32)
        byte_offsets = offsets_of([len(id_bytes) for id_bytes in packed])
        return word_ids, byte_offsets // word_ids.itemsize


@kernel
def _number_words(letters: np.ndarray, lines: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each word's number, where each line's words stop, and the distinct words' letters.

    Each distinct word has a space after it. Words end at spaces, tabs and line ends. Rarer white
    space stays within them, for the tokeniser to split at.
    """
    most_words = len(letters) // 2 + 1
    words = np.empty(most_words, np.int32)
    line_stops = np.empty(lines, np.int64)
    distinct = np.empty(len(letters), np.uint8)
    distinct_starts = np.empty(most_words, np.int64)
    # A hash table, with a chain of word numbers for each bucket.
    first_in_bucket = np.full(_BUCKETS, -1, np.int32)
    next_in_bucket = np.empty(most_words, np.int32)
    count = 0
    distinct_count = 0
    distinct_length = 0
    line = 0
    start = 0
    hashed = _FNV_BASIS
    for stop, letter in enumerate(letters):
        if letter != _SPACE and letter != _TAB and letter != _NEWLINE:
            hashed = (hashed ^ letter) * _FNV_PRIME
            continue
        if stop > start:
            # Look for the word in its bucket's chain.
            bucket = (hashed ^ hashed >> np.uint64(32)) % np.uint64(_BUCKETS)
            number = first_in_bucket[bucket]
            while number >= 0:
                stored = distinct_starts[number]
                place = start
                while place < stop and distinct[stored] == letters[place]:
                    stored += 1
                    place += 1
                if place == stop and distinct[stored] == _SPACE:
                    break
                number = next_in_bucket[number]
            if number < 0:
                # The word is new, and goes to the front of the chain.
                number = distinct_count
                distinct_count += 1
                next_in_bucket[number] = first_in_bucket[bucket]
                first_in_bucket[bucket] = number
                distinct_starts[number] = distinct_length
                for place in range(start, stop + 1):
                    distinct[distinct_length] = letters[place] if place < stop else _SPACE
                    distinct_length += 1
            words[count] = number
            count += 1
        if letter == _NEWLINE:
            line_stops[line] = count
            line += 1
        start = stop + 1
        hashed = _FNV_BASIS
    return words[:count], line_stops, distinct[:distinct_length]


@kernel
def _expand(
    words: np.ndarray, sentence_stops: np.ndarray, word_ids: np.ndarray, word_offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Replace word w by the ids word_ids[word_offsets[w] : word_offsets[w + 1]]."""
    count = 0
    for word in words:
        count += word_offsets[word + 1] - word_offsets[word]
    tokens = np.empty(count, np.int32)
    token_stops = np.empty_like(sentence_stops)
    filled = 0
    start = 0
    for sentence, stop in enumerate(sentence_stops):
        for place in range(start, stop):
            word = words[place]
            for token in range(word_offsets[word], word_offsets[word + 1]):
                tokens[filled] = word_ids[token]
                filled += 1
        token_stops[sentence] = filled
        start = stop
    return tokens, token_stops

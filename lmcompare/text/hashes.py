"""Each sentence has a hash, which is the same however the sentence was tokenised or cased.

It is a polynomial in the sentence's bytes without white space, modulo 2^64. So a sentence's hash
follows from those of its tokens. Saved models hold these hashes, so the function must never change.
"""

from collections.abc import Iterable

import numpy as np

from lmcompare.numerics.jit import kernel
from lmcompare.text.encoded import Text, offsets_of

_BASE = np.uint64(0x9E3779B97F4A7C15)
# Every difference that a tokeniser may make to a character.
_NORMAL_FORMS = str.maketrans(
    {
        **dict.fromkeys("‘’‚‛`", "'"),
        **dict.fromkeys('"“”„‟', "''"),
        "—": "--",
        "…": "...",
        "ı": "i",
        "\u0307": "",  # the dot that İ leaves in lower case
        "_": "",
    }
)


def hashes_of_strings(sentences: Iterable[str]) -> np.ndarray:
    hashes, _ = _hashes_and_factors(sentences)
    return hashes


def hashes_of_text(text: Text) -> np.ndarray:
    """Hash each sentence of a text in which no token has yet become `<unk>`."""
    hashes, factors = _hashes_and_factors(text.vocabulary.words)
    return _joined(text.tokens, text.offsets, hashes, factors)


def _hashes_and_factors(strings: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return each string's hash, and what appending that string multiplies a hash by."""
    encoded = [_normalised(string) for string in strings]
    lengths = np.array([len(letters) for letters in encoded], np.int64)
    letters = np.frombuffer(b"".join(encoded), np.uint8).astype(np.int32)
    byte_values = np.arange(256, dtype=np.uint64)
    hashes = _joined(letters, offsets_of(lengths), byte_values, np.full(256, _BASE))
    return hashes, _BASE ** lengths.astype(np.uint64)


def _normalised(string: str) -> bytes:
    unspaced = "".join(string.split())
    return unspaced.casefold().translate(_NORMAL_FORMS).encode(errors="surrogatepass")


@kernel
def _joined(
    parts: np.ndarray, offsets: np.ndarray, hashes: np.ndarray, factors: np.ndarray
) -> np.ndarray:
    """Return the hash of each run of parts, from hash(a b) = hash(a) factor(b) + hash(b)."""
    joined = np.zeros(len(offsets) - 1, np.uint64)
    for run in range(len(joined)):
        for place in range(offsets[run], offsets[run + 1]):
            part = parts[place]
            joined[run] = joined[run] * factors[part] + hashes[part]
    return joined

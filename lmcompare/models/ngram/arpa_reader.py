"""Reading ARPA files as other tools and editors leave them."""

import math
import re
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lmcompare.errors import InputError, shortened, unreadable_input
from lmcompare.files.opening import read_lines
from lmcompare.models.ngram.sums import largest_sum
from lmcompare.models.ngram.table import NEVER, BackoffTable
from lmcompare.models.ngram.trie import Trie
from lmcompare.models.registry import MAX_ORDER
from lmcompare.text.vocabulary import BOS, EOS, UNK

_KENLM_BINARY = b"mmap lm http://kheafield.com/code"
_IRSTLM_HEADERS = (
    "iARPA",
    "qARPA",
)  # interpolated and quantised: they look like ARPA, but the numbers differ
_UPPER_UNK = UNK.upper()
_LARGEST_SUM = 1.01  # files are rounded and pruned


class ArpaFile(NamedTuple):
    table: BackoffTable
    words: list[str]  # `<unk>` is always among them
    had_unk: bool
    warnings: list[str]


class _Section(NamedTuple):
    ngrams: np.ndarray  # (entries, order)
    values: np.ndarray  # (entries, 2): log-probability and back-off weight, as natural logs


def read_arpa(path: Path) -> ArpaFile:
    """A file with no `<unk>` gets one, as likely as its rarest word."""
    if path.is_file():
        with unreadable_input(path, "not an ARPA file"), path.open("rb") as stream:
            if stream.read(len(_KENLM_BINARY)) == _KENLM_BINARY:
                raise InputError(
                    f"{path}: this is a KenLM binary; give the ARPA file that it was built from"
                )
    ids: dict[str, int] = {}
    sections = _parse(path, ids)
    for marker in (BOS, EOS):
        if marker not in ids:
            raise InputError(f"{path}: there is no unigram {marker}")
    warnings = []
    if _UPPER_UNK in ids and UNK in ids:
        warnings.append(
            f"{path.name} lists both {UNK} and {_UPPER_UNK}. Only {UNK} is taken for the unknown word."
        )
    elif _UPPER_UNK in ids:
        ids = {UNK if word == _UPPER_UNK else word: index for word, index in ids.items()}
    had_unk = UNK in ids
    if not had_unk:
        values = sections[0].values
        rarest = values[values[:, 0] > NEVER + 1, 0].min(initial=0)
        ids[UNK] = len(ids)
        sections[0] = _Section(np.arange(len(ids))[:, None], np.vstack([values, [rarest, 0]]))
    words = [word for word in ids if word not in (BOS, EOS)]
    new_id = np.argsort([ids[word] for word in (*words, EOS, BOS)]).astype(np.int32)
    while len(sections) > 1 and len(sections[-1].ngrams) == 0:
        sections.pop()
    if weighted := np.count_nonzero(sections[-1].values[:, 1]):
        warnings.append(
            f"{path.name} looks cut down from a model of higher order: {weighted:,} of its {len(sections)}-grams, the "
            "longest, have back-off weights. They are ignored, and it may score worse than one built at this order."
        )
    table = _assemble(path, [_Section(new_id[ngrams], values) for ngrams, values in sections])
    total = largest_sum(table, None if had_unk else words.index(UNK))
    if total > _LARGEST_SUM:
        raise InputError(
            f"{path}: its probabilities for a next word sum to as much as {total:.3g}, not 1, "
            "which would flatter it; estimate the file again"
        )
    return ArpaFile(table, words, had_unk, warnings)


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """Numbered lines that are not blank, and then an empty one for the end of the file."""
    number = 0
    for number, line in enumerate(read_lines(path, remedy="save it as an ARPA file in UTF-8"), 1):
        if line := line.strip(" \t\n"):
            yield number, line
    yield number, ""


def _parse(path: Path, ids: dict[str, int]) -> list[_Section]:
    lines = _lines(path)
    _skip_preamble(path, lines)
    sizes: list[int] = []
    number, line = next(lines)
    while declared := re.fullmatch(rf"ngram\s+{len(sizes) + 1}\s*=\s*(\d{{1,18}})", line):
        sizes.append(int(declared[1]))
        number, line = next(lines)
    if not 1 <= len(sizes) <= MAX_ORDER:
        raise InputError(
            f"{path}:{number}: the header declares {len(sizes)} orders; 1 to {MAX_ORDER} are read"
        )
    sections = []
    for order, size in enumerate(sizes, 1):
        _expect(path, number, line, f"\\{order}-grams:")
        ngrams, values = array("i"), array("d")
        for number, line in lines:
            if not line or line[0] == "\\":
                break
            try:
                _parse_entry(line, order, ids, ngrams, values)
            except ValueError as error:
                raise InputError(f"{path}:{number}: {error}") from error
        if len(values) != 2 * size:
            cause = "the section ends" if line else "the file is cut short"
            raise InputError(
                f"{path}:{number}: {cause} after {len(values) // 2} {order}-grams; {size} are declared"
            )
        logs = np.maximum(np.array(values).reshape(size, 2) * np.log(10), NEVER)
        sections.append(_Section(np.array(ngrams).reshape(size, order), logs))
    _expect(path, number, line, "\\end\\")
    return sections


def _skip_preamble(path: Path, lines: Iterator[tuple[int, str]]) -> None:
    for number, line in lines:
        if line == "\\data\\":
            return
        if (kind := line.partition(" ")[0]) in _IRSTLM_HEADERS and re.fullmatch(
            r"[\d\s]*", line[len(kind) :]
        ):
            raise InputError(
                f"{path}:{number}: this is IRSTLM's {kind} format, whose numbers are not ARPA's; "
                "convert it with compile-lm --text=yes"
            )
    raise InputError(f"{path}: not an ARPA file: it has no \\data\\ line")


def _expect(path: Path, number: int, line: str, wanted: str) -> None:
    if line != wanted:
        raise InputError(
            f"{path}:{number}: expected {wanted}, but {f'found {line[:40]!r}' if line else 'the file is cut short'}"
        )


def _parse_entry(line: str, order: int, ids: dict[str, int], ngrams: array, values: array) -> None:
    # Only spaces and tabs separate fields: words may hold other white space, such as a no-break space.
    fields = [field for field in line.replace("\t", " ").split(" ") if field]
    if len(fields) not in (order + 1, order + 2):
        raise ValueError(f"expected a log-probability, {order} words and perhaps a back-off weight")
    log_prob = _number(fields[0], "log-probability")
    backoff = _number(fields[-1], "back-off weight") if len(fields) == order + 2 else 0.0
    if log_prob > 0:
        raise ValueError(f"the log-probability {shortened(fields[0])} is positive")
    if math.isnan(log_prob) or not backoff < math.inf:
        raise ValueError("a value is not a finite number")
    if order == 1:
        if fields[1] in ids:
            raise ValueError(f"the unigram {shortened(fields[1])!r} is listed twice")
        ids[fields[1]] = len(ids)
    words = fields[1 : order + 1]
    try:
        ngrams.extend([ids[word] for word in words])
    except KeyError:
        ngrams.extend([_id_however_spelt(word, ids) for word in words])
    values.extend((log_prob, backoff))


def _number(field: str, role: str) -> float:
    try:
        return float(field)
    except ValueError:
        remedy = (
            "; ARPA files have decimal points, not commas"
            if re.fullmatch(r"-?\d+,\d\S*", field)
            else ""
        )
        raise ValueError(f"the {role} {shortened(field)!r} is not a number{remedy}") from None


def _id_however_spelt(word: str, ids: dict[str, int]) -> int:
    """Either spelling of the unknown word stands for the one that is among the unigrams."""
    for spelling in (word, UNK, _UPPER_UNK) if word in (UNK, _UPPER_UNK) else (word,):
        if spelling in ids:
            return ids[spelling]
    raise ValueError(f"the word {shortened(word)!r} is not among the unigrams")


def _assemble(path: Path, sections: list[_Section]) -> BackoffTable:
    """Build the trie. A pruned file may lack an n-gram's shorter forms; they get what backing off gives."""
    symbols = len(sections[0].ngrams)
    sections = [_within_sentences(section, symbols - 2) for section in sections]
    # windows[k][entry, i] is the node, of the order reached so far, that starts at word i of the entry.
    windows = [section.ngrams.astype(np.int64) + 1 for section in sections]
    values = np.zeros((symbols + 1, 2))
    values[windows[0][:, 0]] = sections[0].values
    links = np.zeros((3, symbols + 1), np.int64)
    links[2, 1:] = np.arange(symbols)
    starts = [0, 1, symbols + 1]
    for order in range(2, len(sections) + 1):
        longer = range(order - 1, len(sections))
        keys = [windows[k][:, :-1] * symbols + sections[k].ngrams[:, order - 1 :] for k in longer]
        distinct = np.unique(np.concatenate([key.ravel() for key in keys]))
        parent, word = np.divmod(distinct, symbols)
        suffix = np.empty_like(parent)
        for k, key in zip(longer, keys, strict=True):
            found = distinct.searchsorted(key)
            suffix[found], windows[k] = windows[k][:, 1:], found + starts[-1]
        listed = windows[order - 1][:, 0]
        if len(np.unique(listed)) < len(listed):
            raise InputError(f"{path}: a {order}-gram is listed twice")
        implied = np.column_stack([values[parent, 1] + values[suffix, 0], np.zeros(len(parent))])
        values, links = np.vstack([values, implied]), np.hstack([links, [parent, suffix, word]])
        values[listed] = sections[order - 1].values
        starts.append(len(values))
    values[starts[-2] :, 1] = 0  # the longest n-grams are never contexts
    parent, suffix, word = links.astype(np.int32)
    return BackoffTable(
        Trie(parent, suffix, word, np.array(starts)), *np.array(values.T, np.float32, order="C")
    )


def _within_sentences(section: _Section, end: int) -> _Section:
    """Drop n-grams such as `</s> <s>`, which some tools count but no single sentence holds."""
    crosses = (section.ngrams[:, :-1] == end).any(axis=1) | (section.ngrams[:, 1:] == end + 1).any(
        axis=1
    )
    return _Section(section.ngrams[~crosses], section.values[~crosses])

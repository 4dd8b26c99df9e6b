"""Reading an ARPA file, as other tools and editors leave it, into a back-off table."""

import math
import re
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lmcompare.errors import InputError, shortened, unreadable_input
from lmcompare.files.opening import read_lines
from lmcompare.models.ngram.table import NEVER, BackoffTable
from lmcompare.models.ngram.trie import Trie
from lmcompare.models.registry import MAX_ORDER
from lmcompare.text.markers import BOS, EOS, UNK

_KENLM_BINARY = b"mmap lm http://kheafield.com/code"
# IRSTLM's interpolated and quantised files look like ARPA, but their numbers differ.
_IRSTLM_HEADERS = ("iARPA", "qARPA")
_UPPER_UNK = UNK.upper()
_LARGEST_SUM = 1.01  # files are rounded and pruned
_ROUNDING = 2e-4  # of a file with four decimals, which a large back-off weight magnifies


class ArpaFile(NamedTuple):
    table: BackoffTable
    words: list[str]  # `<unk>` is always among them
    had_unk: bool
    warnings: list[str]


class _Section(NamedTuple):
    ngrams: np.ndarray  # (entries, order)
    values: np.ndarray  # (entries, 2): log-probability and back-off weight, as natural logs


def read_arpa(path: Path) -> ArpaFile:
    """Read an ARPA file. If it has no `<unk>`, add one that is as likely as its rarest word."""
    _refuse_kenlm_binary(path)
    ids: dict[str, int] = {}
    sections = _parse(path, ids)
    for marker in (BOS, EOS):
        if marker not in ids:
            raise InputError(f"{path}: there is no unigram {marker}")

    warnings = []
    if _UPPER_UNK in ids and UNK in ids:
        warnings.append(
            f"{path.name} lists both {UNK} and {_UPPER_UNK}. "
            f"Only {UNK} is taken for the unknown word."
        )
    elif _UPPER_UNK in ids:
        ids = {UNK if word == _UPPER_UNK else word: index for word, index in ids.items()}
    had_unk = UNK in ids
    if not had_unk:
        ids[UNK] = len(ids)
        sections[0] = _with_unk(sections[0])

    while len(sections) > 1 and len(sections[-1].ngrams) == 0:
        sections.pop()
    weighted = np.count_nonzero(sections[-1].values[:, 1])
    if weighted:
        warnings.append(
            f"{path.name} looks cut down from a model of higher order: {weighted:,} of its "
            f"{len(sections)}-grams, the longest, have back-off weights. They are ignored, and it "
            "may score worse than one built at this order."
        )

    words = [word for word in ids if word not in (BOS, EOS)]
    table = _table_of(path, sections, ids, words)
    added_unk = None if had_unk else words.index(UNK)
    total = _largest_sum(table, added_unk)
    if total > _LARGEST_SUM:
        raise InputError(
            f"{path}: its probabilities for a next word sum to as much as {total:.3g}, not 1, "
            "which would flatter it; estimate the file again"
        )
    return ArpaFile(table, words, had_unk, warnings)


def _refuse_kenlm_binary(path: Path) -> None:
    if not path.is_file():
        return
    with unreadable_input(path, "not an ARPA file"), path.open("rb") as stream:
        if stream.read(len(_KENLM_BINARY)) == _KENLM_BINARY:
            raise InputError(
                f"{path}: this is a KenLM binary; give the ARPA file that it was built from"
            )


def _with_unk(unigrams: _Section) -> _Section:
    """Add a last unigram that is as likely as the rarest word that can occur."""
    log_probs = unigrams.values[:, 0]
    rarest = log_probs[log_probs > NEVER + 1].min(initial=0)
    values = np.vstack([unigrams.values, [rarest, 0]])
    ngrams = np.arange(len(values))[:, None]
    return _Section(ngrams, values)


def _table_of(
    path: Path, sections: list[_Section], ids: dict[str, int], words: list[str]
) -> BackoffTable:
    """Build the table, with the file's ids changed to a trie's: `words`, `</s>` and then `<s>`."""
    file_ids = [ids[word] for word in (*words, EOS, BOS)]
    new_id = np.argsort(file_ids).astype(np.int32)
    ngrams = []
    values = []
    for section in sections:
        renumbered = new_id[section.ngrams]
        kept = _is_within_a_sentence(renumbered, len(words))
        ngrams.append(renumbered[kept])
        values.append(section.values[kept])
    return _assemble(path, ngrams, values)


def _is_within_a_sentence(ngrams: np.ndarray, end: int) -> np.ndarray:
    """Rule out n-grams such as `</s> <s>`, which some tools count but no single sentence holds."""
    ends_early = (ngrams[:, :-1] == end).any(axis=1)
    begins_late = (ngrams[:, 1:] == end + 1).any(axis=1)
    return ~(ends_early | begins_late)


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield the numbered lines that are not blank, and then an empty one for the file's end."""
    lines = read_lines(path, remedy="save it as an ARPA file in UTF-8")
    number = 0
    for number, line in enumerate(lines, 1):
        stripped = line.strip(" \t\n")
        if stripped:
            yield number, stripped
    yield number, ""


def _parse(path: Path, ids: dict[str, int]) -> list[_Section]:
    """Return a section for each order, and number the unigrams in `ids`."""
    lines = _lines(path)
    _skip_preamble(path, lines)
    sizes, number, line = _parse_header(path, lines)
    sections = []
    for order, size in enumerate(sizes, 1):
        _expect(path, number, line, f"\\{order}-grams:")
        ngrams = array("i")
        values = array("d")
        for number, line in lines:
            if not line or line[0] == "\\":
                break
            try:
                _parse_entry(line, order, ids, ngrams, values)
            except ValueError as error:
                raise InputError(f"{path}:{number}: {error}") from error
        found = len(values) // 2
        if found != size:
            cause = "the section ends" if line else "the file is cut short"
            raise InputError(
                f"{path}:{number}: {cause} after {found} {order}-grams; {size} are declared"
            )
        logs = np.array(values).reshape(size, 2) * np.log(10)
        logs = np.maximum(logs, NEVER)
        sections.append(_Section(np.array(ngrams).reshape(size, order), logs))
    _expect(path, number, line, "\\end\\")
    return sections


def _skip_preamble(path: Path, lines: Iterator[tuple[int, str]]) -> None:
    for number, line in lines:
        if line == "\\data\\":
            return
        kind, _, rest = line.partition(" ")
        if kind in _IRSTLM_HEADERS and re.fullmatch(r"[\d\s]*", rest):
            raise InputError(
                f"{path}:{number}: this is IRSTLM's {kind} format, whose numbers are not ARPA's; "
                "convert it with compile-lm --text=yes"
            )
    raise InputError(f"{path}: not an ARPA file: it has no \\data\\ line")


def _parse_header(path: Path, lines: Iterator[tuple[int, str]]) -> tuple[list[int], int, str]:
    """Return each order's declared size, and then the number and text of the line that follows."""
    sizes: list[int] = []
    while True:
        number, line = next(lines)
        order = len(sizes) + 1
        declared = re.fullmatch(rf"ngram\s+{order}\s*=\s*(\d{{1,18}})", line)
        if not declared:
            break
        sizes.append(int(declared[1]))
    if not 1 <= len(sizes) <= MAX_ORDER:
        raise InputError(
            f"{path}:{number}: the header declares {len(sizes)} orders; 1 to {MAX_ORDER} are read"
        )
    return sizes, number, line


def _expect(path: Path, number: int, line: str, wanted: str) -> None:
    if line != wanted:
        instead = f"found {line[:40]!r}" if line else "the file is cut short"
        raise InputError(f"{path}:{number}: expected {wanted}, but {instead}")


def _parse_entry(line: str, order: int, ids: dict[str, int], ngrams: array, values: array) -> None:
    """Append a line's word ids to `ngrams`, and its two base-10 logs to `values`."""
    # Only spaces and tabs separate fields. Words may hold other white space, like a no-break space.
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
        has_comma = re.fullmatch(r"-?\d+,\d\S*", field)
        remedy = "; ARPA files have decimal points, not commas" if has_comma else ""
        raise ValueError(f"the {role} {shortened(field)!r} is not a number{remedy}") from None


def _id_however_spelt(word: str, ids: dict[str, int]) -> int:
    """Return a word's id. Either spelling of the unknown word stands for the one that is listed."""
    listed = word if word in ids else {UNK: _UPPER_UNK, _UPPER_UNK: UNK}.get(word)
    if listed not in ids:
        raise ValueError(f"the word {shortened(word)!r} is not among the unigrams")
    return ids[listed]


def _assemble(
    path: Path, ngrams: list[np.ndarray], listed_values: list[np.ndarray]
) -> BackoffTable:
    """Build a table from each order's word ids, and its log-probabilities and back-off weights.

    A pruned file may lack an n-gram's shorter forms. They get what backing off gives.
    """
    symbols = len(ngrams[0])
    # windows[k][entry, i] is the node, of the order reached so far, that starts at word i of an
    # entry in ngrams[k].
    windows = [entries.astype(np.int64) + 1 for entries in ngrams]
    values = np.zeros((symbols + 1, 2))
    values[windows[0][:, 0]] = listed_values[0]
    links = np.zeros((3, symbols + 1), np.int64)  # The rows are parent, suffix and word.
    links[2, 1:] = np.arange(symbols)
    starts = [0, 1, symbols + 1]

    for order in range(2, len(ngrams) + 1):
        parent, suffix, word = _widen(windows, ngrams, order, starts[-1])
        listed = windows[order - 1][:, 0]
        if len(np.unique(listed)) < len(listed):
            raise InputError(f"{path}: a {order}-gram is listed twice")
        backed_off = values[parent, 1] + values[suffix, 0]
        implied = np.column_stack([backed_off, np.zeros(len(parent))])
        values = np.vstack([values, implied])
        values[listed] = listed_values[order - 1]
        links = np.hstack([links, [parent, suffix, word]])
        starts.append(len(values))

    values[starts[-2] :, 1] = 0  # The longest n-grams are never contexts.
    parent, suffix, word = links.astype(np.int32)
    trie = Trie(parent, suffix, word, np.array(starts))
    log_prob, backoff = np.array(values.T, np.float32, order="C")
    return BackoffTable(trie, log_prob, backoff)


def _widen(
    windows: list[np.ndarray], ngrams: list[np.ndarray], order: int, first_node: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Widen the windows to `order` words, and return the new nodes' parents, suffixes and words."""
    symbols = len(ngrams[0])
    keys = {}
    for section in range(order - 1, len(ngrams)):
        parents = windows[section][:, :-1]
        last_words = ngrams[section][:, order - 1 :]
        keys[section] = parents * symbols + last_words
    flat_keys = [key.ravel() for key in keys.values()]
    distinct = np.unique(np.concatenate(flat_keys))
    parent, word = np.divmod(distinct, symbols)
    suffix = np.empty_like(parent)
    for section, key in keys.items():
        found = distinct.searchsorted(key)
        suffix[found] = windows[section][:, 1:]
        windows[section] = found + first_node
    return parent, suffix, word


def _largest_sum(table: BackoffTable, left_out: int | None) -> float:
    """Return the largest sum of the probabilities that follow any context.

    The sum is over every word but `<s>` and `left_out`. With h' for h less its first word,
    sum(h) = Σ p(w | h) + backoff(h) (sum(h') - Σ p(w | h')), where Σ is over the entries h w.
    """
    trie = table.trie
    end = trie.words
    probability = np.exp(table.log_prob.astype(float))
    probability[trie.word == end + 1] = 0
    probability[trie.word == left_out] = 0
    sums = np.zeros(trie.level(trie.order).start)
    sums[0] = probability[trie.level(1)].sum()
    largest = sums[0]
    for order in range(2, trie.order + 1):
        entries = trie.level(order)
        contexts = trie.level(order - 1)
        own = trie.sum_by_context(order, probability[entries])
        shorter = trie.sum_by_context(order, probability[trie.suffix[entries]])
        weight = np.exp(table.backoff[contexts].astype(float))
        unlisted = np.maximum(sums[trie.suffix[contexts]] - shorter, 0)
        sums[contexts] = own + weight * unlisted
        can_go_on = trie.word[contexts] != end
        least_possible = sums[contexts] - _ROUNDING * weight
        largest = max(largest, least_possible[can_go_on].max(initial=0))
    return float(largest)

"""Left-to-right scores: each token given those before it, and then each sentence's end."""

from typing import NamedTuple

import numpy as np

from lmcompare.errors import ModelError
from lmcompare.evaluation.audit import agree, audit_slots, rewritten
from lmcompare.evaluation.distributions import (
    SUM_TOLERANCE,
    batch_slots,
    describe_slot,
    handed_over,
    masses_of,
    require_shape,
)
from lmcompare.models.bases import QuickChain
from lmcompare.models.contract import Model
from lmcompare.models.ngram.contract import Imported, Ngram
from lmcompare.text.encoded import Text

_CHAIN_BATCH = 100_000  # tokens
_FILE_TOLERANCE = 0.01  # files from other tools are rounded, pruned or given an <unk>


class Chain(NamedTuple):
    log_probs: np.ndarray
    notes: list[str]
    warnings: list[str]


def chain_scores(model: Model, text: Text, cross_check: bool = False) -> Chain:
    """Raises ModelError if the model breaks a rule. `cross_check` asks for its independent scorer too."""
    is_file = isinstance(model, Imported)
    if isinstance(model, Imported):
        model, vocabulary = model.on_own_vocabulary()
        text = text.recoded(vocabulary)
    notes = []
    if cross_check and isinstance(model, Ngram):
        given, note = model.checked_chain_log_probs(handed_over(text))
        values, notes = _checked_values(given, text), [str(note)]
    elif isinstance(model, QuickChain):
        values = np.concatenate(
            [_true_values(model, batch) for batch in text.batches(_CHAIN_BATCH)]
        )
    else:
        values = np.concatenate(
            [_from_distributions(model, batch) for batch in text.batches(batch_slots(text))]
        )
    masses = _audit(model, text, values)
    furthest = max(masses, key=lambda mass: abs(mass - 1))
    # A file was checked as it was read, and one that leaves probability unspent only harms itself.
    if not is_file and abs(furthest - 1) > SUM_TOLERANCE:
        raise ModelError(f"its probabilities for the next word sum to {furthest:.6g}, not 1")
    if abs(furthest - 1) > _FILE_TOLERANCE:
        return Chain(
            values, notes, [f"Its probabilities for a next word sum to {furthest:.3g}, not 1."]
        )
    return Chain(values, notes, [])


def _checked_values(given: np.ndarray, text: Text) -> np.ndarray:
    values = np.array(given, float)
    require_shape(
        values, (len(text.tokens) + len(text),), "chain_log_probs", "(tokens + sentences,)"
    )
    if not np.isfinite(values).all():
        raise ModelError("its left-to-right scores hold NaN, or give a true word probability zero")
    if values.max() > SUM_TOLERANCE:
        raise ModelError(
            f"its left-to-right scores hold {values.max():.3g}, but a log-probability is at most 0"
        )
    return values


def _true_values(model: QuickChain, text: Text) -> np.ndarray:
    return _checked_values(model.chain_log_probs(handed_over(text)), text)


def _distributions(model: Model, text: Text) -> np.ndarray:
    rows = np.asarray(model.next_log_probs(handed_over(text)))
    wanted = len(text.tokens) + len(text), len(text.vocabulary) + 1
    require_shape(rows, wanted, "next_log_probs", "(tokens + sentences, candidates + 1)")
    return rows


def _from_distributions(model: Model, batch: Text) -> np.ndarray:
    rows = _distributions(model, batch)
    masses = masses_of(rows)
    if (bad := ~(np.abs(masses - 1) <= SUM_TOLERANCE)).any():
        mass = masses[bad.argmax()]
        fault = "holds NaN" if np.isnan(mass) else f"sums to {mass:.6g}, not 1"
        raise ModelError(f"its distribution for the next word {fault}")
    return _checked_values(rows[np.arange(len(rows)), batch.with_ends()], batch)


def _audit(model: Model, text: Text, values: np.ndarray) -> list[float]:
    """Ask again for a few of the values, with all that follows them changed. Returns those distributions' sums."""
    masses, end = [], len(text.vocabulary)
    token_rows = np.flatnonzero(~text.is_end)
    slots = audit_slots(text).tolist()
    for slot in slots:
        sentence, place = text.sentence_at(slot)
        length, first_row = len(sentence.tokens), token_rows[slot] - place
        for at, word in ((place, int(sentence.tokens[place])), (length, end)):
            row = _distributions(model, rewritten(sentence, at, length, [(word + 1) % end, 0]))[at]
            again = row[word]
            masses.append(float(np.nan_to_num(masses_of(row), nan=np.inf)))
            if not agree(again, values[first_row + at]):
                raise ModelError(
                    "it peeks, or disagrees with its own distributions: a left-to-right score near "
                    f"{describe_slot(text, slot)} changed with the words from there on"
                )
    return masses

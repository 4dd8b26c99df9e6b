"""Checked left-to-right scores: each token given those before it, and then the sentence's end."""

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
from lmcompare.models.abilities import (
    Ngram,
    QuickChain,
    is_trained_elsewhere,
    on_own_vocabulary,
    rounding_of,
)
from lmcompare.models.contract import Model
from lmcompare.text.encoded import Text

_CHAIN_BATCH = 100_000  # tokens
_FILE_TOLERANCE = 0.01  # files from other tools are rounded, pruned or given an <unk>


class Chain(NamedTuple):
    log_probs: np.ndarray
    notes: list[str]
    warnings: list[str]


def chain_scores(model: Model, text: Text, cross_check: bool = False) -> Chain:
    """Score a text from left to right, and raise ModelError if the model breaks a rule.

    With `cross_check`, an n-gram model is also held to its independent scorer.
    """
    model, vocabulary = on_own_vocabulary(model, text.vocabulary)
    if vocabulary is not text.vocabulary:
        text = text.recoded(vocabulary)
    notes = []
    if cross_check and isinstance(model, Ngram):
        given, note = model.checked_chain_log_probs(handed_over(text))
        values = _checked_values(given, text)
        notes.append(str(note))
    else:
        values = _in_batches(model, text)
    masses = _audit(model, text, values)
    return Chain(values, notes, _judge_masses(masses, is_trained_elsewhere(type(model))))


def _in_batches(model: Model, text: Text) -> np.ndarray:
    if isinstance(model, QuickChain):
        by_batch = [_true_values(model, batch) for batch in text.batches(_CHAIN_BATCH)]
    else:
        by_batch = [_from_distributions(model, batch) for batch in text.batches(batch_slots(text))]
    return np.concatenate(by_batch)


def _judge_masses(masses: list[float], is_file: bool) -> list[str]:
    """Refuse a model whose distributions do not sum to 1, or return warnings if it is a file."""
    furthest = max(masses, key=lambda mass: abs(mass - 1))
    error = abs(furthest - 1)
    # A file was checked as it was read, and one that leaves probability unspent only harms itself.
    if not is_file and error > SUM_TOLERANCE:
        raise ModelError(f"its probabilities for the next word sum to {furthest:.6g}, not 1")
    if error > _FILE_TOLERANCE:
        return [f"Its probabilities for a next word sum to {furthest:.3g}, not 1."]
    return []


def _checked_values(given: np.ndarray, text: Text) -> np.ndarray:
    values = np.array(given, float)
    predictions = len(text.tokens) + len(text)
    require_shape(values, (predictions,), "chain_log_probs", "(tokens + sentences,)")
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
    predictions = len(text.tokens) + len(text)
    wanted = (predictions, len(text.vocabulary) + 1)
    require_shape(rows, wanted, "next_log_probs", "(tokens + sentences, candidates + 1)")
    return rows


def _from_distributions(model: Model, batch: Text) -> np.ndarray:
    rows = _distributions(model, batch)
    masses = masses_of(rows)
    sums_to_one = np.abs(masses - 1) <= SUM_TOLERANCE
    if not sums_to_one.all():
        mass = masses[sums_to_one.argmin()]
        fault = "holds NaN" if np.isnan(mass) else f"sums to {mass:.6g}, not 1"
        raise ModelError(f"its distribution for the next word {fault}")
    true_values = rows[np.arange(len(rows)), batch.with_ends()]
    return _checked_values(true_values, batch)


def _audit(model: Model, text: Text, values: np.ndarray) -> list[float]:
    """Ask again for a few values, with the words from there on changed.

    Return the sums of the distributions that were asked for.
    """
    end = len(text.vocabulary)
    token_rows = np.flatnonzero(~text.is_end)
    masses = []
    for slot in audit_slots(text).tolist():
        sentence, place = text.sentence_at(slot)
        length = len(sentence.tokens)
        first_row = token_rows[slot] - place
        true_at = {place: int(sentence.tokens[place]), length: end}
        for position, true in true_at.items():
            other_ending = [(true + 1) % end, 0]
            changed = rewritten(sentence, position, length, other_ending)
            row = _distributions(model, changed)[position]
            mass = np.nan_to_num(masses_of(row), nan=np.inf)
            masses.append(float(mass))
            if not agree(row[true], values[first_row + position], rounding_of(model)):
                raise ModelError(
                    "it peeks, or disagrees with its own distributions: a left-to-right score near "
                    f"{describe_slot(text, slot)} changed with the words from there on"
                )
    return masses

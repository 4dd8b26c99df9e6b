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
from lmcompare.models.abilities import CrossChecked, GivesChain, OwnVocabulary
from lmcompare.models.contract import Model
from lmcompare.text.encoded import Text, offsets_of

_CHAIN_BATCH = 100_000  # tokens
_PREFIXES_SUMMED = 3
_LONGEST_PREFIX_SUMMED = 3  # tokens; each is scored once for every word of the vocabulary
_FILE_TOLERANCE = 0.01  # files from other tools are rounded, pruned or given an <unk>


class Chain(NamedTuple):
    log_probs: np.ndarray
    notes: list[str]
    warnings: list[str]


def has_chain(model: Model) -> bool:
    return model.predicts_next or isinstance(model, GivesChain)


def chain_scores(model: Model, text: Text, cross_check: bool = False) -> Chain:
    """Raises ModelError if the model breaks a rule. `cross_check` asks for its independent scorer too."""
    is_file = isinstance(model, OwnVocabulary)
    if isinstance(model, OwnVocabulary):
        model, vocabulary = model.on_own_vocabulary()
        text = text.recoded(vocabulary)
    notes = []
    if cross_check and isinstance(model, CrossChecked):
        given, note = model.checked_chain_log_probs(handed_over(text))
        values, notes = _checked_values(given, text), [str(note)]
    elif isinstance(model, GivesChain):
        values = np.concatenate([_true_values(model, batch) for batch in text.batches(_CHAIN_BATCH)])
    else:
        values = np.concatenate([_from_distributions(model, batch) for batch in text.batches(batch_slots(text))])
    masses = _audit(model, text, values)
    furthest = max(masses, key=lambda mass: abs(mass - 1))
    # A model that leaves some probability unspent only harms itself, and a file is not ours to mend.
    if not is_file and (max(masses) > 1 + SUM_TOLERANCE or (model.predicts_next and furthest < 1 - SUM_TOLERANCE)):
        raise ModelError(f"its probabilities for the next word sum to {furthest:.6g}, not 1")
    if abs(furthest - 1) > _FILE_TOLERANCE:
        return Chain(values, notes, [f"Its probabilities for a next word sum to {furthest:.3g}, not 1."])
    return Chain(values, notes, [])


def _checked_values(given: np.ndarray, text: Text) -> np.ndarray:
    values = np.array(given, float)
    require_shape(values, (len(text.tokens) + len(text),), "chain_log_probs", "(tokens + sentences,)")
    if not np.isfinite(values).all():
        raise ModelError("its left-to-right scores hold NaN, or give a true word probability zero")
    if values.max() > SUM_TOLERANCE:
        raise ModelError(f"its left-to-right scores hold {values.max():.3g}, but a log-probability is at most 0")
    return values


def _true_values(model: GivesChain, text: Text) -> np.ndarray:
    return _checked_values(model.chain_log_probs(handed_over(text)), text)


def _distributions(model: Model, text: Text) -> np.ndarray:
    rows = np.asarray(model.next_log_probs(handed_over(text)))  # type: ignore[attr-defined]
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
            if model.predicts_next:
                row = _distributions(model, rewritten(sentence, at, length, [(word + 1) % end, 0]))[at]
                again = row[word]
                masses.append(float(np.nan_to_num(masses_of(row), nan=np.inf)))
            else:
                assert isinstance(model, GivesChain)
                again = _true_values(model, rewritten(sentence, at + 1, length, [0]) if at < length else sentence)[at]
            if not agree(again, values[first_row + at]):
                raise ModelError(
                    "it peeks, or disagrees with its own distributions: a left-to-right score near "
                    f"{describe_slot(text, slot)} changed with the words from there on"
                )
    if not masses and isinstance(model, GivesChain):
        prefixes = (text.sentence_at(slot)[0].tokens[:_LONGEST_PREFIX_SUMMED] for slot in slots[:_PREFIXES_SUMMED])
        masses = [_mass_by_asking(model, prefix, text) for prefix in prefixes]
    return masses


def _mass_by_asking(model: GivesChain, prefix: np.ndarray, text: Text) -> float:
    """For a model that gives no distributions: the probabilities of every word after a prefix, and of the end."""
    words, length = len(text.vocabulary), len(prefix) + 1
    tokens = np.column_stack([np.tile(prefix, (words, 1)), np.arange(words)]).ravel().astype(np.int32)
    continued = Text(tokens, offsets_of([length] * words), offsets_of([words]), text.vocabulary)
    values = np.concatenate([_true_values(model, batch) for batch in continued.batches(batch_slots(text))])
    ended = _true_values(model, Text(prefix, offsets_of([len(prefix)]), offsets_of([1]), text.vocabulary))
    return float(np.exp(values.reshape(words, -1)[:, -2]).sum() + np.exp(ended[-1]))

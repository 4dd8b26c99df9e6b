"""The audit, which checks that the hidden word is hidden from the model."""

from collections.abc import Iterator, Sequence

import numpy as np

from lmcompare.errors import ModelError
from lmcompare.evaluation.distributions import ask, describe_slot
from lmcompare.models.abilities import Rounding, rounding_of
from lmcompare.models.contract import Model
from lmcompare.text.encoded import Text, Typed, offsets_of

_RELATIVE_TOLERANCE = 1e-5  # rounding grows with the log's size
_RANDOM_SLOTS = 5


def agree(first: np.ndarray, second: np.ndarray, rounding: Rounding) -> bool:
    """Tell whether two sets of log-probabilities differ only by rounding."""
    return bool(np.allclose(first, second, atol=rounding.nats, rtol=_RELATIVE_TOLERANCE))


def audit_slots(text: Text) -> np.ndarray:
    """Choose a few slots at random, and one of each kind that invites a leak."""
    sentence_of = np.repeat(np.arange(len(text)), text.lengths)
    _, first_uses = np.unique(sentence_of * len(text.vocabulary) + text.tokens, return_index=True)
    first = text.offsets[:-1]
    last = text.offsets[1:] - 1
    unknown = np.flatnonzero(text.tokens == text.vocabulary.unk)
    repeated = np.delete(np.arange(len(text.tokens)), first_uses)

    random = np.random.RandomState(0)
    chosen = []
    for slots in (first, last, unknown, repeated):
        if len(slots):
            chosen.append(random.choice(slots))
    chosen.extend(random.randint(len(text.tokens), size=_RANDOM_SLOTS))
    return np.unique(chosen)


def audit(model: Model, batch: Text, slot: int, scored: np.ndarray) -> None:
    """Raise ModelError if a slot's distribution changes with a word that the model may not see.

    `scored` is the distribution that was counted for that slot of the batch. Changed copies of its
    sentence are scored alone, so a model that looks at the batch's other sentences is caught too.
    """
    sentence, place = batch.sentence_at(slot)
    rounding = rounding_of(model)
    for change, changed in _variants(sentence, place, model.context):
        again = ask(model, changed)[place]
        if not agree(again, scored, rounding):
            fault = f"{change} changed its distribution for the slot {describe_slot(batch, slot)}"
            raise ModelError(f"it peeks: {fault}{rounding.hint}")


def rewritten(sentence: Text, start: int, stop: int, new: Sequence[int] | np.ndarray) -> Text:
    """Return one sentence with new tokens in place of those from `start` up to `stop`.

    Both the ids and what was typed are changed.
    """
    tokens = np.concatenate([sentence.tokens[:start], new, sentence.tokens[stop:]]).astype(np.int32)
    spellings = [sentence.vocabulary.words[token] for token in new]
    typed = _retyped(sentence.as_typed(), start, stop, spellings)
    one_sentence = offsets_of([len(tokens)])
    one_document = offsets_of([1])
    return Text(tokens, one_sentence, one_document, sentence.vocabulary, typed=typed)


def _retyped(typed: Typed, start: int, stop: int, new: list[str]) -> Typed:
    """Put spaces around the new tokens, since the spacing of `do|n't` would give a word away."""
    string = typed.sentences[0]
    spans = typed.spans.tolist()
    before = string[: spans[start - 1][1]] if start else ""
    after = string[spans[stop][0] :] if stop < len(spans) else ""
    new_string = " ".join([before, *new, after]).strip()
    old = [string[begin:end] for begin, end in spans]
    new_tokens = old[:start] + new + old[stop:]
    return Typed.of([new_string], [new_tokens])


def _variants(sentence: Text, place: int, context: str) -> Iterator[tuple[str, Text]]:
    """Yield the changes that must not matter to a slot, each in words and as a sentence."""
    tokens = sentence.tokens
    candidates = len(sentence.vocabulary)
    if candidates < 2:
        return
    shifts = np.random.RandomState(place).randint(1, candidates, len(tokens))
    others = (tokens + shifts) % candidates
    # A random word and a frequent one differ in length, in pieces and in the n-grams seen.
    random_word = int(others[place])
    frequent_word = 1 if tokens[place] == 0 else 0
    for word in {random_word, frequent_word}:
        yield "swapping the hidden word", rewritten(sentence, place, place + 1, [word])
    if context != "both":
        longer_ending = [*others[place + 1 :], others[0]]
        changed = rewritten(sentence, place + 1, len(tokens), longer_ending)
        yield f"though its context is {context!r}, changing the later words", changed
    if context == "none":
        changed = rewritten(sentence, 0, place, others[:place])
        yield "though its context is 'none', changing the earlier words", changed

"""The check that the hidden word is hidden."""

from collections.abc import Iterator

import numpy as np

from lmcompare.errors import ModelError
from lmcompare.evaluation.distributions import ask, describe_slot
from lmcompare.models.contract import Model
from lmcompare.text.encoded import Text, offsets_of

TOLERANCE = 1e-4  # in logs: float32 rounding
_RELATIVE_TOLERANCE = 1e-5  # rounding grows with the log's size
_RANDOM_SLOTS = 5


def audit_slots(text: Text) -> np.ndarray:
    """A few at random, and one of each kind that invites a leak: first, last, unknown and repeated words."""
    random = np.random.RandomState(0)
    sentence = np.repeat(np.arange(len(text)), text.lengths)
    _, first_uses = np.unique(sentence * len(text.vocabulary) + text.tokens, return_index=True)
    kinds = [
        text.offsets[:-1],
        text.offsets[1:] - 1,
        np.flatnonzero(text.tokens == text.vocabulary.unk),
        np.delete(np.arange(len(text.tokens)), first_uses),
    ]
    special = [random.choice(slots) for slots in kinds if len(slots)]
    return np.unique([*special, *random.randint(len(text.tokens), size=_RANDOM_SLOTS)])


def audit(model: Model, batch: Text, slot: int, scored: np.ndarray) -> None:
    """`scored` is the distribution that was counted for a slot of the batch. Changed copies of its sentence
    are scored alone, so a model that looks at other sentences of the batch is caught too."""
    sentence = int(batch.offsets.searchsorted(slot, "right")) - 1
    place, words = int(slot - batch.offsets[sentence]), len(batch.vocabulary)
    for change, tokens in _variants(batch[sentence : sentence + 1].tokens, place, words, model.context):
        changed = ask(model, Text(tokens, offsets_of([len(tokens)]), offsets_of([1]), batch.vocabulary))[place]
        if not np.allclose(changed, scored, atol=TOLERANCE, rtol=_RELATIVE_TOLERANCE):
            raise ModelError(f"it peeks: {change} changed its distribution for the slot {describe_slot(batch, slot)}")


def _variants(tokens: np.ndarray, place: int, words: int, context: str) -> Iterator[tuple[str, np.ndarray]]:
    if words < 2:
        return
    random = np.random.RandomState(place)
    others = ((tokens + random.randint(1, words, len(tokens))) % words).astype(np.int32)
    # A frequent word as well as a random one: they differ in length, in word pieces and in n-grams seen.
    for word in {int(others[place]), int(tokens[place] == 0)}:
        swapped = tokens.copy()
        swapped[place] = word
        yield "swapping the hidden word", swapped
    if context != "both":
        yield (
            f"though its context is {context!r}, changing the later words",
            np.concatenate([tokens[: place + 1], others[place + 1 :], others[:1]]),
        )
    if context == "none":
        yield ("though its context is 'none', changing the earlier words", np.append(others[:place], tokens[place:]))

"""The check that the hidden word is hidden."""

from collections.abc import Iterator, Sequence

import numpy as np

from lmcompare.errors import ModelError
from lmcompare.evaluation.distributions import ask, describe_slot
from lmcompare.models.abilities import members_of
from lmcompare.models.contract import Model
from lmcompare.models.pretrained.contract import Pretrained
from lmcompare.text.encoded import Text, Typed, offsets_of

TOLERANCE = 1e-4  # in logs: float32 rounding
PRETRAINED_TOLERANCE = 1e-3 * np.log(2)  # a deep network rounds more, and by the shape of its batch
_RELATIVE_TOLERANCE = 1e-5  # rounding grows with the log's size
_RANDOM_SLOTS = 5


def agree(first: np.ndarray, second: np.ndarray, tolerance: float = TOLERANCE) -> bool:
    return bool(np.allclose(first, second, atol=tolerance, rtol=_RELATIVE_TOLERANCE))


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
    sentence, place = batch.sentence_at(slot)
    tolerance = PRETRAINED_TOLERANCE if _is_pretrained(model) else TOLERANCE
    for change, changed in _variants(sentence, place, model.context):
        if not agree(ask(model, changed)[place], scored, tolerance):
            fault = f"{change} changed its distribution for the slot {describe_slot(batch, slot)}"
            raise ModelError(f"it peeks: {fault}{rounding_hint(model)}")


def rounding_hint(model: Model) -> str:
    """What to append to a failed check of a model that runs in low precision, or has such a member."""
    if isinstance(model, Pretrained):
        return model.rounding_hint()
    return max(map(rounding_hint, members_of(model)), default="")


def _is_pretrained(model: Model) -> bool:
    return isinstance(model, Pretrained) or any(map(_is_pretrained, members_of(model)))


def rewritten(sentence: Text, start: int, stop: int, new: Sequence[int] | np.ndarray) -> Text:
    """One sentence with other words in place of its tokens from `start` up to `stop`, in the ids and in what was
    typed. They get a space on each side, since the spacing of `do|n't` would give a hidden word away."""
    typed = sentence.as_typed()
    string, spans = typed.sentences[0], typed.spans.tolist()
    pieces = [string[begin:end] for begin, end in spans]
    spelt = [sentence.vocabulary.words[word] for word in new]
    before = string[: spans[start - 1][1]] if start else ""
    after = string[spans[stop][0] :] if stop < len(spans) else ""
    tokens = np.concatenate([sentence.tokens[:start], new, sentence.tokens[stop:]]).astype(np.int32)
    retyped = Typed.of(
        [" ".join([before, *spelt, after]).strip()], [[*pieces[:start], *spelt, *pieces[stop:]]]
    )
    return Text(
        tokens, offsets_of([len(tokens)]), offsets_of([1]), sentence.vocabulary, typed=retyped
    )


def _variants(sentence: Text, place: int, context: str) -> Iterator[tuple[str, Text]]:
    tokens, words = sentence.tokens, len(sentence.vocabulary)
    if words < 2:
        return
    others = (tokens + np.random.RandomState(place).randint(1, words, len(tokens))) % words
    # A frequent word as well as a random one: they differ in length, in word pieces and in n-grams seen.
    for word in {int(others[place]), int(tokens[place] == 0)}:
        yield "swapping the hidden word", rewritten(sentence, place, place + 1, [word])
    if context != "both":
        changed = rewritten(sentence, place + 1, len(tokens), [*others[place + 1 :], others[0]])
        yield f"though its context is {context!r}, changing the later words", changed
    if context == "none":
        yield (
            "though its context is 'none', changing the earlier words",
            rewritten(sentence, 0, place, others[:place]),
        )

"""Refusing a model that cannot fit in the memory, before any training."""

from lmcompare.errors import InputError
from lmcompare.models.contract import Cost
from lmcompare.text.encoded import Text
from lmcompare.text.vocabulary import Vocabulary
from lmcompare.training.recipe import AnyModel, Recipe, family

_PROCESS_BYTES = 3e8  # Python, the libraries and compiled code
_TEXT_BYTES_A_TOKEN = 16
_VOCABULARY_SIZES = (50_000, 20_000, 10_000, 5000, 2000, 1000, 500, 200, 100, 50, 20, 10)


def require_memory(
    label: str, model: AnyModel, train: Text, test: Text, memory: float, online: bool
) -> float:
    """Return the bytes that a model and its members need, or refuse it if they cannot be had."""
    needed, largest = _bytes_needed(model, train, test, online)
    if needed <= memory and largest.is_possible:
        return needed
    remedy = largest.remedy
    if train.vocabulary.cutter:
        remedy = f"give fewer --pieces, or else {remedy}"
    elif fitting_size := _vocabulary_that_fits(model, train, test, memory, online):
        remedy = f"it would fit with --vocab-size {fitting_size}, or else {remedy}"
    sizes = f"{len(train):,} sentences and {len(train.vocabulary):,} candidates"
    if needed <= memory:
        raise InputError(f"{label} cannot hold {sizes}; {remedy}")
    purpose = f" for {sizes}" if isinstance(model, Recipe) else ""
    raise InputError(
        f"{label} needs about {needed / 1e9:.1f} GB{purpose}, "
        f"but {memory / 1e9:.1f} GB is available; {remedy}"
    )


def _bytes_needed(model: AnyModel, train: Text, test: Text, online: bool) -> tuple[float, Cost]:
    """Return the bytes that a model and its members need, and the cost of the largest of them."""
    costs = {relative.key: relative.model.cost(train, test) for relative in family(model)}
    text_bytes = _TEXT_BYTES_A_TOKEN * (len(train.tokens) + 4 * len(test.tokens))
    needed = _PROCESS_BYTES + text_bytes + sum(cost.bytes for cost in costs.values())
    if online or model.members:  # a model may tune itself on online copies of its members
        needed += sum(costs[relative.key].online_bytes for relative in family(model))
    largest = max(costs.values(), key=lambda cost: cost.bytes)
    return needed, largest


def _vocabulary_that_fits(
    model: AnyModel, train: Text, test: Text, memory: float, online: bool
) -> int | None:
    """Return the largest round size of vocabulary with which the model would fit, if any."""
    counts = dict(zip(train.vocabulary.words, train.counts().tolist(), strict=True))
    for size in _VOCABULARY_SIZES:
        if size < len(train.vocabulary) - 1:
            smaller = Vocabulary.from_counts(counts, size)
            recoded_train = train.recoded(smaller)
            recoded_test = test.recoded(smaller)
            needed, largest = _bytes_needed(model, recoded_train, recoded_test, online)
            if needed <= memory and largest.is_possible:
                return size
    return None

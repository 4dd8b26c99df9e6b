"""Refusing a model that cannot fit in the memory, before any training."""

from lmcompare.errors import InputError
from lmcompare.text.encoded import Text
from lmcompare.text.vocabulary import Vocabulary
from lmcompare.trained.model_file import SavedModel
from lmcompare.training.recipe import Recipe, family

_PROCESS_BYTES = 3e8  # Python, the libraries and compiled code
_TEXT_BYTES_A_TOKEN = 16
_VOCABULARY_SIZES = (50_000, 20_000, 10_000, 5000, 2000, 1000, 500, 200, 100, 50, 20, 10)


def require_memory(
    label: str, model: Recipe | SavedModel, train: Text, test: Text, memory: float, online: bool
) -> float:
    """Return the bytes that a model and its members need, or refuse it if they cannot be had."""

    def bytes_and_remedy(train: Text, test: Text) -> tuple[float, str | None]:
        """The remedy is that of the largest member, and is None if the model fits."""
        relatives = family(model)
        costs = {relative.key: relative.model.cost(train, test) for relative in relatives}
        text_bytes = _TEXT_BYTES_A_TOKEN * (len(train.tokens) + 4 * len(test.tokens))
        needed = _PROCESS_BYTES + text_bytes + sum(cost.bytes for cost in costs.values())
        if online or model.members:  # a model may tune itself on online copies of its members
            needed += sum(costs[relative.key].online_bytes for relative in relatives)
        largest = max(costs.values(), key=lambda cost: cost.bytes)
        return needed, None if needed <= memory and largest.is_possible else largest.remedy

    needed, remedy = bytes_and_remedy(train, test)
    if remedy is None:
        return needed
    if train.vocabulary.cutter:
        remedy = remedy.replace("--vocab-size", "--pieces")
    else:
        counts = dict(zip(train.vocabulary.words, train.counts().tolist(), strict=True))
        for size in (size for size in _VOCABULARY_SIZES if size < len(counts) - 1):
            smaller = Vocabulary.from_counts(counts, size)
            if bytes_and_remedy(train.recoded(smaller), test.recoded(smaller))[1] is None:
                remedy = f"it would fit with --vocab-size {size}, or else {remedy}"
                break
    sizes = f"{len(train):,} sentences and {len(train.vocabulary):,} candidates"
    if needed <= memory:
        raise InputError(f"{label} cannot hold {sizes}; {remedy}")
    need = f"{needed / 1e9:.1f} GB for {sizes}" if train else f"{needed / 1e9:.1f} GB"
    raise InputError(
        f"{label} needs about {need}, but {memory / 1e9:.1f} GB is available; {remedy}"
    )

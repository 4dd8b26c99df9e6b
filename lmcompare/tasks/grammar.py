"""Refusals of a model that cannot tell an item's versions apart."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain

from lmcompare.errors import InputError, option
from lmcompare.stimuli.design import MOST_LOST
from lmcompare.text.items import Item
from lmcompare.text.markers import UNK
from lmcompare.trained.scorer import Scorer


def require_fair_items(scorer: Scorer, groups: Mapping[str, Sequence[Sequence[str]]]) -> None:
    """Refuse the items that the model could only tie on. Each item is its sentences."""
    for name, items in groups.items():
        if scorer.folds_case:
            _refuse_contrasts_of_case(scorer, name, items)
        if not scorer.scores_first_word:
            _refuse_single_words(scorer, name, items)


def require_known_words(
    items: Sequence[Sequence[Sequence[Item]]], scorer: Scorer, source: str
) -> None:
    """Refuse a model to which too many items' versions look the same, as it lacks their words.

    Each item gives the versions of its whole text, and then those of each region. An item in which
    only some of these look the same can still show other effects.
    """
    examples = []
    wholly_alike = 0
    for whole, *regions in items:
        confused = [one for part in (whole, *regions) if (one := _confused(part, scorer))]
        if confused:
            examples.append(confused[0])
            wholly_alike += len({scorer.as_seen(version) for version in whole}) == 1
    if wholly_alike > MOST_LOST * len(items) or 2 * len(examples) > len(items):
        raise InputError(
            f"{source}: in {len(examples):,} of {len(items):,} items, conditions differ only in "
            f"words that {scorer.name} does not know, as in {examples[0]!r}; train it on a "
            f"{option('corpus')} that has them, or on {option('pieces')}, which can spell any word"
        )


def _confused(versions: Sequence[Item], scorer: Scorer) -> str:
    """Show a text that stands for several versions because of its unknown words, or return ""."""
    typed = defaultdict(set)
    for version in versions:
        typed[scorer.as_seen(version)].add(version.text.casefold())
    return next((seen for seen, own in typed.items() if len(own) > 1 and UNK in seen), "")


def _refuse_contrasts_of_case(scorer: Scorer, name: str, items: Sequence[Sequence[str]]) -> None:
    by_case = [item for item in items if _differs_only_in_case(item)]
    if 2 * len(by_case) > len(items):
        remedy = f"train it with {option('keep_case', True)}"
        raise InputError(
            f"{name}: most items differ only in case, as {by_case[0][0]!r} does, and "
            f"{scorer.name} folds case; {'use a cased model' if scorer.is_pretrained else remedy}"
        )


def _refuse_single_words(scorer: Scorer, name: str, items: Sequence[Sequence[str]]) -> None:
    for sentence in chain.from_iterable(items):
        if len(sentence.split()) < 2:
            raise InputError(
                f"{name}: {scorer.name} scores no first word, so nothing of {sentence!r} "
                "would be scored; give it start=true"
            )


def _differs_only_in_case(sentences: Sequence[str]) -> bool:
    return len(set(sentences)) > 1 and len({sentence.lower() for sentence in sentences}) == 1

"""Pairs, suites and factorial designs all compare an item's versions, and need a model that can."""

from collections.abc import Mapping, Sequence
from itertools import chain

from lmcompare.errors import InputError, option
from lmcompare.trained.scorer import Scorer


def require_fair_items(scorer: Scorer, groups: Mapping[str, Sequence[Sequence[str]]]) -> None:
    """Refuse the items that the model could only tie on. Each item is its sentences."""
    for name, items in groups.items():
        if scorer.folds_case:
            _refuse_contrasts_of_case(scorer, name, items)
        if not scorer.scores_first_word:
            _refuse_single_words(scorer, name, items)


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

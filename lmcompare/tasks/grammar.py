"""What minimal pairs and suites have in common."""

from collections.abc import Mapping, Sequence

from lmcompare.errors import InputError
from lmcompare.models.pretrained.contract import Pretrained
from lmcompare.tasks.contract import Contender
from lmcompare.text.items import Item


def unsplit(sentence: str) -> Item:
    """A grammar test's sentence is scored as one, whatever marks it holds."""
    return Item(sentence, one_sentence=True)


def require_fair_items(contender: Contender, groups: Mapping[str, Sequence[Sequence[str]]]) -> None:
    """Refuse the items that the model could only tie on. Each item is its sentences."""
    model = contender.model
    is_pretrained = isinstance(model, Pretrained)
    for name, items in groups.items():
        by_case = [item for item in items if _differs_only_in_case(item)]
        if contender.folds_case and 2 * len(by_case) > len(items):
            remedy = "use a cased model" if is_pretrained else "train it with --keep-case"
            raise InputError(
                f"{name}: most items differ only in case, as {by_case[0][0]!r} does, "
                f"and {contender.label} folds case; {remedy}"
            )
        one_word = [text for item in items for text in item if len(text.split()) < 2]
        if one_word and isinstance(model, Pretrained) and not model.scores_first_word:
            raise InputError(
                f"{name}: {contender.label} scores no first word, so nothing of {one_word[0]!r} "
                "would be scored; give it start=true"
            )


def _differs_only_in_case(sentences: Sequence[str]) -> bool:
    return len(set(sentences)) > 1 and len({sentence.lower() for sentence in sentences}) == 1

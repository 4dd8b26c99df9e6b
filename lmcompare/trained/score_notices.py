"""What `score` tells its user, before and after a model scores the items."""

import logging
from collections.abc import Sequence

from lmcompare.errors import counted, shortened
from lmcompare.models.abilities import warnings_of
from lmcompare.stimuli.shapes import Stimuli
from lmcompare.text.encoded import MAX_SENTENCE_TOKENS
from lmcompare.text.items import as_seen, sentences_of
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.trained.item_scorer import ItemScorer

_CLOSING_MARKS = tuple(".,;:?!")
_log = logging.getLogger(__name__)


def introduce(scorer: ItemScorer, stimuli: Stimuli, name: str) -> None:
    """Say what was read, and all that the user should know before trusting the scores."""
    items = stimuli.items
    vocabulary = scorer.on_own_vocabulary()[1]
    longest = max(len(item.text.split()) for item in items)
    first = shortened(as_seen(items[0], scorer.tokenizer, vocabulary))
    _log.info(
        f"Read {counted(len(items), 'item')}, the longest of {longest:,} words. "
        f"The first, as {name} sees it: {first}"
    )
    for warning in warnings_of(scorer.model):
        _log.warning(warning)
    open_ended = [row for row in stimuli.rows if row.is_open_ended]
    if open_ended and scorer.model.context == "both":
        _log.warning(
            f"{open_ended[0].record.place}: {len(open_ended):,} targets get no score, since {name} "
            "sees both sides; name the text after them with --after-field"
        )
    if scorer.memory:
        is_repeat = scorer.memory.holds([item.text for item in items])
        if is_repeat.any():
            example = shortened(items[int(is_repeat.argmax())].shown)
            _log.warning(f"{is_repeat.sum():,} of the items trained {name}, such as {example!r}.")
    if vocabulary and _has_overlong_sentence(scorer, stimuli):
        _log.warning(
            f"a sentence was too long, so its context restarts every {MAX_SENTENCE_TOKENS:,} tokens"
        )


def _has_overlong_sentence(scorer: ItemScorer, stimuli: Stimuli) -> bool:
    for item in stimuli.items:
        if len(item.text) > MAX_SENTENCE_TOKENS:
            lengths = [len(sentence.tokens) for sentence in sentences_of(item, scorer.tokenizer)]
            if max(lengths) > MAX_SENTENCE_TOKENS:
                return True
    return False


def count_unknown(
    scorer: ItemScorer, unknown: Sequence[str], total: int, unit: str, name: str
) -> None:
    """Say how many of the words or tokens were unknown. `unknown` has those as they were typed."""
    if scorer.tokenizer.tokenized and scorer.raw is None:
        for typed in filter(_ends_in_a_mark, unknown):
            _log.warning(
                f"{typed!r} was scored as one unknown token, since this model of --tokenized text "
                "lacks its parts too; --raw cuts it all the same"
            )
            break
    share = len(unknown) / total
    _log.info(f"{len(unknown):,} of {total:,} {unit} ({share:.1%}) are unknown to {name}")


def _ends_in_a_mark(word: str) -> bool:
    tokens = Tokenizer().split(word)
    return len(tokens) > 1 and tokens[-1] in _CLOSING_MARKS

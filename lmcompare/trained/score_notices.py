"""What `score` tells its user, before and after a model scores the items."""

import logging
from collections.abc import Sequence

from lmcompare.errors import counted, shortened
from lmcompare.stimuli.shapes import Stimuli
from lmcompare.trained.scorer import Scorer

_log = logging.getLogger(__name__)


def introduce(scorer: Scorer, stimuli: Stimuli, name: str) -> None:
    """Say what was read, and all that the user should know before trusting the scores."""
    items = stimuli.items
    longest = max(len(item.text.split()) for item in items)
    first = shortened(scorer.as_seen(items[0]))
    _log.info(
        f"Read {counted(len(items), 'item')}, the longest of {longest:,} words. "
        f"The first, as {name} sees it: {first}"
    )
    for warning in scorer.notices(items):
        _log.warning(warning)
    open_ended = [row for row in stimuli.rows if row.is_open_ended]
    if open_ended and scorer.model.context == "both":
        _log.warning(
            f"{open_ended[0].record.place}: {len(open_ended):,} targets get no score, since {name} "
            "sees both sides; name the text after them with --after-field"
        )


def count_unknown(scorer: Scorer, unknown: Sequence[str], total: int, unit: str, name: str) -> None:
    """Say how many of the words or tokens were unknown. `unknown` has those as they were typed."""
    for advice in scorer.advice_on_unknown(unknown):
        _log.warning(advice)
    share = len(unknown) / total
    _log.info(f"{len(unknown):,} of {total:,} {unit} ({share:.1%}) are unknown to {name}")

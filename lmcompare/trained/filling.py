"""Which words a model would put in the blank of a frame, and how it ranks a user's choices."""

import logging
from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np
import pandas as pd
from tqdm import tqdm

from lmcompare.corpus.builder import without_markers
from lmcompare.errors import InputError, counted, option, shortened
from lmcompare.models.sp.contract import Paradigmatic
from lmcompare.text.frame import Frame
from lmcompare.text.items import Item
from lmcompare.text.word_search import MOST_BEGINNINGS, MOST_PIECES
from lmcompare.trained.scorer import Scorer
from lmcompare.trained.token_completion import blank_slot

_log = logging.getLogger(__name__)


def read_frame(typed: str) -> Frame:
    return Frame.of(without_markers(typed, "the frame"))


def fill_frames(
    scorer: Scorer, frames: Sequence[Frame], top: int, choices: Sequence[str], quiet: bool = True
) -> pd.DataFrame:
    """Return a row for each frame's best words, or its choices. The index numbers the frames."""
    if top < 1:
        raise InputError(f"{option('top')} must be at least 1")
    choices = _tidied(choices)
    for warning in scorer.warnings():
        _log.warning(warning)
    as_read = {frame: scorer.frame_as_read(frame) for frame in frames}
    shorter = [read for frame, read in as_read.items() if read != frame]
    if shorter:
        _log.warning(f"the model sees one sentence, so only this was used: {_examples(shorter)}")

    distinct = list(dict.fromkeys(as_read.values()))
    if choices:
        tables = _ranked_choices(scorer, distinct, choices, quiet)
    else:
        tables = _best_words(scorer, distinct, top, quiet)
    by_frame = dict(zip(distinct, tables, strict=True))
    numbered = {number: by_frame[as_read[frame]] for number, frame in enumerate(frames)}
    return pd.concat(numbered).droplevel(1)


def _best_words(scorer: Scorer, frames: list[Frame], top: int, quiet: bool) -> list[pd.DataFrame]:
    unknown = [token for frame in frames for token in scorer.unknown_in(frame)]
    if unknown:
        _log.warning(f"read as <unk>: {_each_once(unknown)}")
    tables = []
    capped = []
    is_hidden = quiet or None  # None draws the bar only on a terminal
    for frame in tqdm(frames, "Filling", unit=" frames", leave=False, disable=is_hidden):
        best = scorer.best_words(frame, top)
        log_probs = np.array(list(best.log_probs.values()))
        tables.append(_table(list(best.log_probs), log_probs))
        if not best.is_exact:
            capped.append(frame)
    if capped:
        _log.warning(
            f"the search reached its cap of {MOST_BEGINNINGS + top:,} beginnings or {MOST_PIECES} "
            f"pieces a word, so it may have missed a likelier word: {_examples(capped)}"
        )
    return tables


def _ranked_choices(
    scorer: Scorer, frames: list[Frame], choices: list[str], quiet: bool
) -> list[pd.DataFrame]:
    """Rank by the whole sentence. A choice that ends it pays for its end, as a target does."""
    for frame in frames:
        is_in_first_word = not any(map(str.isspace, frame.before))
        if is_in_first_word and not scorer.scores_first_word:
            raise InputError(
                "with start=false a first word has no score, so no choice can be ranked in "
                f"{_examples([frame])}; leave out start=false"
            )
    items = [_with_choice(scorer, frame, choice) for frame in frames for choice in choices]
    closed = [item for item in items if not item.open_ended]
    open_ended = [item for item in items if item.open_ended]
    scores = dict(zip(closed, scorer.word_scores(closed, plain=True, quiet=quiet), strict=True))
    scores.update(zip(open_ended, scorer.word_scores(open_ended, quiet=quiet), strict=True))

    unknown: list[str] = []
    for item in items:
        unknown += compress(item.text.split(), scores[item].unknown)
    if unknown:
        _log.warning(f"unknown to the model, and charged for their spelling: {_each_once(unknown)}")

    tables = []
    for totals in np.reshape([scores[item].total for item in items], (len(frames), len(choices))):
        shares = totals - np.logaddexp.reduce(totals)
        table = _table(choices, shares).assign(surprisal=-totals / np.log(2))
        tables.append(table.sort_values("rank", kind="stable"))
    return tables


def _with_choice(scorer: Scorer, frame: Frame, choice: str) -> Item:
    text = frame.filled(choice)
    if scorer.tokenizer.tokenized:  # it would read `bread.` as one token
        text = " ".join(frame.filled(f" {choice} ").split())
    return Item(text, one_sentence=True, open_ended=not frame.after)


def _tidied(choices: Sequence[str]) -> list[str]:
    tidied = [" ".join(without_markers(choice, option("choices")).split()) for choice in choices]
    if not all(tidied):
        raise InputError("a choice is empty")
    return list(dict.fromkeys(tidied))


def _table(words: list[str], log_probs: np.ndarray) -> pd.DataFrame:
    ranks = pd.Series(log_probs).rank(method="min", ascending=False).astype(int)
    spellings = pd.Series(words, dtype=str)
    return pd.DataFrame({"word": spellings, "probability": np.exp(log_probs), "rank": ranks})


def paradigmatic_units(scorer: Scorer, frame: Frame, top: int) -> pd.DataFrame:
    """Return the `top` units of an SP model's paradigmatic layer that are most active there."""
    model = scorer.model
    if not (isinstance(model, Paradigmatic) and len(model.paradigmatic_words_)):
        raise InputError(f"--paradigmatic: this {scorer.name} model has no paradigmatic layer")
    assert scorer.vocabulary is not None
    text, slot = blank_slot(scorer.frame_as_read(frame), scorer.tokenizer, scorer.vocabulary)
    pattern = model.paradigmatic_patterns(text)[slot]
    units = np.argsort(-pattern)[:top]
    words = [text.vocabulary.words[word] for word in model.paradigmatic_words_[units]]
    return pd.DataFrame({"paradigmatic_unit": words, "activation": pattern[units].astype(float)})


def _examples(frames: list[Frame]) -> str:
    first = shortened(" ".join(frames[0].filled().split()))
    others = len(frames) - 1
    return f"{first} (and so in {counted(others, 'other frame')})" if others else first


def _each_once(words: Iterable[str]) -> str:
    return shortened(", ".join(dict.fromkeys(words)))

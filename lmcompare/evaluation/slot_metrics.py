"""The slots' metrics, and how running text is summed and resampled."""

import numpy as np

from lmcompare.corpus.splits import passage_offsets
from lmcompare.evaluation.evaluator import SlotScores
from lmcompare.evaluation.metrics import Layout, Metric, mean_of, perplexity_of
from lmcompare.text.encoded import Text

SLOT_METRICS = (
    perplexity_of("perplexity", "Slot perplexity", "loss", "count"),
    perplexity_of("perplexity_no_oov", "Without <unk>", "known_loss", "known"),
    Metric("top1", "Top-1", mean_of("top1")),
    Metric("top10", "Top-10", mean_of("top10")),
    perplexity_of(
        "chain_perplexity", "Left-to-right perplexity", "chain_loss", "predictions", in_table=False
    ),
)


def slot_statistics(text: Text, slots: SlotScores) -> dict[str, np.ndarray]:
    """Return each sentence's sums. The left-to-right loss is left for the caller to fill in."""
    is_known = text.tokens != text.vocabulary.unk
    return {
        "count": text.lengths,
        "loss": by_sentence(text, -slots.log_prob),
        "known": by_sentence(text, is_known),
        "known_loss": by_sentence(text, -slots.log_prob * is_known),
        "top1": by_sentence(text, slots.accuracy(1)),
        "top10": by_sentence(text, slots.accuracy(10)),
        "predictions": text.lengths + 1,
        "chain_loss": np.full(len(text), np.nan),
    }


def by_sentence(text: Text, by_token: np.ndarray) -> np.ndarray:
    return np.add.reduceat(by_token.astype(float), text.offsets[:-1])


def text_layout(text: Text) -> Layout:
    """Group the sentences into passages for resampling, since neighbours are correlated."""
    lengths = np.diff(passage_offsets(len(text)))
    passages = np.repeat(np.arange(len(lengths)), lengths)
    distinct = len(np.unique(text.sentence_hashes()))
    return Layout(passages, distinct=distinct)

"""The task `left-to-right`: the classic perplexity, with each sentence read alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lmcompare.corpus.dataset import Dataset
from lmcompare.corpus.settings import DataSettings
from lmcompare.evaluation.chain import chain_scores
from lmcompare.evaluation.evaluator import Mode
from lmcompare.evaluation.metrics import Metric, Sums, perplexity_of
from lmcompare.evaluation.slot_metrics import by_sentence
from lmcompare.storage import digest
from lmcompare.tasks.contract import EvaluationSet, Published, Scores
from lmcompare.tasks.findings import ScoredTexts
from lmcompare.tasks.running_text import TextTask, chain_loss, knows_our_words
from lmcompare.text import word_scores
from lmcompare.text.encoded import Text
from lmcompare.text.items import items_of
from lmcompare.text.markers import UNK
from lmcompare.text.word_scores import WordScores
from lmcompare.trained.model import TrainedModel
from lmcompare.trained.scorer import Scorer

_FOOTNOTE = (
    "Each sentence is read alone, and a pretrained model pays for no sentence end. For whole "
    "documents, as papers on pretrained models report them, use the task `perplexity`."
)
BY_WORD_AND_BYTE = (
    "Bits per byte were over the UTF-8 bytes of the text as typed, and perplexity per word over "
    "its words between white space."
)
_STATISTICS = ("count", "loss", "known", "known_loss", "words", "bytes", "typed_loss")
_PENN_TREEBANK = (
    Published("Kneser-Ney 5-gram", "perplexity", 141.2),
    Published("simple RNN", "perplexity", 124.7),
    Published("LSTM, 20M parameters", "perplexity", 82.7),
    Published("AWD-LSTM", "perplexity", 57.3),
)


def _bits_per_byte(sums: Sums) -> np.ndarray:
    return sums["typed_loss"] / np.log(2) / sums["bytes"]


BITS_PER_BYTE = Metric(
    "bits_per_byte",
    "Bits per byte",
    _bits_per_byte,
    "lower",
    "ratio",
    count="words",
    depends_on_case=True,
)


def why_not_left_to_right(scorer: Scorer) -> str | None:
    if scorer.context == "both":
        return "sees both sides, so has no left-to-right probability"
    if "surprisal" not in scorer.kinds:
        return "no left-to-right probability (next_log_probs)"
    return None


@dataclass(kw_only=True)
class LeftToRight(TextTask):
    """Each token is predicted from those before it, and then the end of its sentence.

    Left-to-right perplexity is the classic measure, over this run's vocabulary. Perplexity per word
    and bits per byte are over the text as typed, with unknown words charged for their spelling, so
    they compare across vocabularies. Pretrained models pay for no sentence end, so they are ranked
    apart.
    """

    kind = "left-to-right"
    aim = "predicts the next word"

    def metrics(self) -> Sequence[Metric]:
        per_word = perplexity_of(
            "word_perplexity", "Left-to-right perplexity per word", "typed_loss", "words"
        )
        per_token = (
            perplexity_of("perplexity", "Left-to-right perplexity", "loss", "count"),
            perplexity_of("perplexity_no_oov", "Without <unk>", "known_loss", "known"),
        )
        return (
            *self.named_for_pieces(per_token),
            replace(per_word, depends_on_case=True),
            BITS_PER_BYTE,
        )

    def load(self, dataset: Dataset) -> EvaluationSet:
        items = super().load(dataset)
        assert items.text is not None
        self._typed = items.text.as_typed().sentences.tolist()
        self._holds_unk = any(UNK in sentence.lower() for sentence in self._typed)
        notices = list(items.notices)
        if self._holds_unk:
            notices.append(
                f"The test text holds a literal {UNK}, which is free for our models and not for "
                "pretrained ones, so perplexity per word and bits per byte are withheld."
            )
        self._is_tokenized = dataset.settings.tokenized
        as_published = not self.text and _is_published_treebank(dataset.settings)
        footnotes = [_FOOTNOTE]
        if as_published:
            footnotes.append("The published values are for all of the training and test text.")
        return replace(
            items,
            fingerprint=digest(items.fingerprint, self._typed),
            notices=notices,
            footnote=" ".join(footnotes),
            published=_PENN_TREEBANK if as_published else (),
        )

    def methods(self) -> Iterator[str]:
        yield from self._described_text()
        yield (
            "Each sentence was read alone, from left to right. Perplexity was over the tokens and "
            "sentence ends, for the models that shared the vocabulary."
        )
        if not self._holds_unk:
            yield BY_WORD_AND_BYTE

    def unable(self, scorer: Scorer) -> str | None:
        if self._holds_unk and scorer.own_vocabulary is None:
            return f"pretrained, and the text holds a literal {UNK}"
        return why_not_left_to_right(scorer)

    def score(self, trained: TrainedModel, mode: Mode) -> Scores:
        text = self.sentences
        absent = np.full(len(text), np.nan)
        statistics = dict.fromkeys(_STATISTICS, absent)
        scores = Scores(statistics)
        if knows_our_words(trained, text) and trained.vocabulary:
            chain = chain_scores(trained.model, text.recoded(trained.vocabulary), cross_check=True)
            statistics |= _over_tokens(text, chain.log_probs)
            scores.notes = chain.notes
            scores.warnings = chain.warnings
        if not self._holds_unk:
            own_tokens = self._is_tokenized and trained.tokenizer.tokenized
            scored = trained.scorer().word_scores(items_of(text, own_tokens))
            statistics |= self._as_typed(scored)
            scores.details = word_scores.as_arrays(scored)
            has_capitals = any(sentence != sentence.lower() for sentence in self._typed)
            scores.folds_case = has_capitals and trained.scorer().folds_case
        return scores

    def scored_texts(self) -> ScoredTexts | None:
        return None if self._holds_unk else ScoredTexts.each_alone(self._typed)

    def _as_typed(self, scored: Sequence[WordScores]) -> dict[str, np.ndarray]:
        """Return each sentence's loss, words and bytes, over the text as typed.

        A first word that a model leaves unscored is not counted either.
        """
        counted = []
        for sentence, scores in zip(self._typed, scored, strict=True):
            words = sentence.split()
            if np.isnan(scores.log_probs[0]):
                words = words[1:]
            counted.append(words)
        return {
            "typed_loss": np.array([-scores.total for scores in scored]),
            "words": np.array([len(words) for words in counted]),
            "bytes": np.array([len(" ".join(words).encode()) for words in counted]),
        }


def _is_published_treebank(settings: DataSettings) -> bool:
    """Tell whether the test split is the Penn Treebank's, read as for its published results."""
    is_treebank = settings.built_in == "ptb" and settings.evaluate_on == "test"
    return is_treebank and settings.vocab_size == "all" and settings.keep_repeats


def _over_tokens(text: Text, log_probs: np.ndarray) -> dict[str, np.ndarray]:
    """Return each sentence's count and loss, with and without `<unk>`. Its end counts as one."""
    is_known = text.with_ends() != text.vocabulary.unk
    return {
        "count": text.lengths + 1,
        "loss": chain_loss(text, log_probs),
        "known": by_sentence(text, is_known[~text.is_end]) + 1,
        "known_loss": chain_loss(text, log_probs * is_known),
    }

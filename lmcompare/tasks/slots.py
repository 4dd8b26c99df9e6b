"""The task `slots`: each token is hidden in turn, and a model is asked what it was."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lmcompare.errors import ModelError
from lmcompare.evaluation.chain import chain_scores
from lmcompare.evaluation.evaluator import Mode, score_slots
from lmcompare.evaluation.metrics import Metric
from lmcompare.evaluation.slot_metrics import SLOT_METRICS, slot_statistics
from lmcompare.models.abilities import predicts_next, slot_notes_of
from lmcompare.tasks.contract import Scores
from lmcompare.tasks.running_text import TextTask, chain_loss, knows_our_words
from lmcompare.trained.model import TrainedModel
from lmcompare.trained.scorer import Scorer

_DIVERGED_NATS = 100  # much further, and perplexities overflow


@dataclass(kw_only=True)
class Slots(TextTask):
    """Each test token is hidden in turn.

    Slot perplexity is the number of equally likely words that would leave a model as unsure, so
    lower is better. It is not the left-to-right perplexity of most papers. A frozen model is fixed;
    an online one scores each sentence and then learns from it.
    """

    kind = "slots"
    aim = "predicts hidden words"
    scoring = "slots"

    def metrics(self) -> Sequence[Metric]:
        return self.named_for_pieces(SLOT_METRICS)

    def methods(self) -> Iterator[str]:
        yield from self._described_text()
        unit = "piece" if self.sentences.vocabulary.cutter else "token"
        yield (
            f"Each {unit} was hidden in turn, and each model gave a probability to every candidate "
            "in the vocabulary. Slot perplexity was the reciprocal of the geometric mean "
            f"probability of the true {unit}s. In top-1 and top-10 accuracy, tied candidates "
            "shared the credit."
        )

    def unable(self, scorer: Scorer) -> str | None:
        if scorer.vocabulary == self.sentences.vocabulary:
            return None
        if self.sentences.vocabulary.cutter:
            return "the slots are pieces, and it has other tokens"
        return "trained on another vocabulary"

    def score(self, trained: TrainedModel, mode: Mode) -> Scores:
        text = self.sentences
        model = trained.model
        slots = score_slots(model, text, mode)
        if slots.log_prob.mean() < -_DIVERGED_NATS:
            raise ModelError(
                f"it has diverged: its perplexity is above e^{_DIVERGED_NATS}; "
                "try a lower learning rate"
            )
        statistics = slot_statistics(text, slots)
        scores = Scores(statistics, slots._asdict(), slot_notes_of(model, text))
        if mode == "frozen" and predicts_next(model) and knows_our_words(trained, text):
            chain = chain_scores(model, text, cross_check=True)
            statistics["chain_loss"] = chain_loss(text, chain.log_probs)
            scores.notes += chain.notes
            scores.warnings += chain.warnings
        return scores

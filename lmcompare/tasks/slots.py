"""The home task."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lmcompare.errors import ModelError, explain
from lmcompare.evaluation.chain import has_chain
from lmcompare.evaluation.evaluator import Mode, SlotScores
from lmcompare.evaluation.metrics import Metric, mean_of, perplexity_of
from lmcompare.models.abilities import CrossChecked, GivesChain
from lmcompare.models.contract import Model
from lmcompare.tasks.contract import Contender, Scores
from lmcompare.tasks.running_text import TextTask, by_sentence, chain_loss, knows_our_words
from lmcompare.text.encoded import Text
from lmcompare.trained.model import TrainedModel

_DIVERGED_NATS = 100  # much further, and perplexities overflow


@dataclass(kw_only=True)
class Slots(TextTask):
    """Each test token is hidden in turn. Slot perplexity is the number of equally likely words that would leave a
    model as unsure, so lower is better. It is not the left-to-right perplexity of most papers. A frozen model is
    fixed; an online one scores each sentence and then learns from it."""

    aim = "predicts hidden words"
    modes = ("frozen", "online")
    uses_training_counts = True
    scores_slots = True

    def metrics(self) -> Sequence[Metric]:
        return (
            perplexity_of("perplexity", "Slot perplexity", "loss", "count"),
            perplexity_of("perplexity_no_oov", "Without <unk>", "known_loss", "known"),
            Metric("top1", "Top-1", mean_of("top1")),
            Metric("top10", "Top-10", mean_of("top10")),
            perplexity_of("chain_perplexity", "Left-to-right perplexity", "chain_loss", "predictions", in_table=False),
        )

    def unable(self, contender: Contender) -> str | None:
        return None if contender.on_run_vocabulary else "trained on another vocabulary"

    def score(self, trained: TrainedModel, mode: Mode) -> Scores:
        text = self.sentences
        slots = trained.slot_scores(text, mode)
        if slots.log_prob.mean() < -_DIVERGED_NATS:
            raise ModelError(f"it has diverged: its perplexity is above e^{_DIVERGED_NATS}; try a lower learning rate")
        statistics = slot_statistics(text, slots)
        scores = Scores(statistics, slots._asdict(), list(trained.model.notes_on(text)))
        model = trained.model
        # An online copy has no left-to-right figure. A model that checks its own has always shown the frozen one.
        shows_chain = mode == "frozen" or isinstance(model, CrossChecked)
        if has_chain(model) and shows_chain and knows_our_words(trained, text):
            try:
                chain = trained.chain_scores(text, cross_check=True)
            except Exception as error:
                if type(model).log_probs is Model.log_probs or isinstance(model, GivesChain):
                    raise
                # Its slots do not rest on next_log_probs, and an older model may mean something else by that name.
                scores.warnings.append(f"It has no left-to-right perplexity here: {explain(error)}")
                return scores
            statistics["chain_loss"] = chain_loss(text, chain.log_probs)
            scores.notes += chain.notes
            scores.warnings += chain.warnings
        return scores


def slot_statistics(text: Text, slots: SlotScores) -> dict[str, np.ndarray]:
    known = text.tokens != text.vocabulary.unk
    return {
        "count": text.lengths,
        "loss": by_sentence(text, -slots.log_prob),
        "known": by_sentence(text, known),
        "known_loss": by_sentence(text, -slots.log_prob * known),
        "top1": by_sentence(text, slots.accuracy(1)),
        "top10": by_sentence(text, slots.accuracy(10)),
        "predictions": text.lengths + 1,
        "chain_loss": np.full(len(text), np.nan),
    }

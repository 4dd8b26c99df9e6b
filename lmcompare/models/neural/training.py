"""The training loop. Every random number comes from the model's generator, on any device."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import torch

from lmcompare.errors import ModelError
from lmcompare.models.neural.batches import Batch, lay_out, like_lengths
from lmcompare.models.neural.network import Dropout, Network
from lmcompare.models.neural.optimiser import Optimiser
from lmcompare.models.neural.plan import Plan
from lmcompare.models.neural.sampled_softmax import chances_of_drawing, sampled_loss
from lmcompare.models.progress import with_progress
from lmcompare.models.torch_hardware import find_device, job_threads
from lmcompare.numerics.heap import keeping_freed_memory
from lmcompare.text.encoded import Text

_WARM_UP = 0.03  # of the steps
_HOPELESS = 2.0  # nats a word above both a uniform guess and the untrained network
_REMEDY = "lower its rate, or any decay that you raised"


def trained_weights(
    network: Network,
    text: Text,
    plan: Plan,
    *,
    title: str,
    rate: float,
    sampled_words: int,
    seed: int,
    device: str,
) -> dict[str, np.ndarray]:
    random = np.random.RandomState(seed)
    counts = np.append(text.counts(), len(text)) + 1.0
    network.load(network.first_weights(counts, random), find_device(device), torch.float32)
    chances = chances_of_drawing(counts[: network.candidates], sampled_words)
    dropout = Dropout(plan.dropout, random)
    optimiser = Optimiser(network, plan)

    steps_a_pass = len(like_lengths(text.lengths, plan.batch_tokens))
    steps = max(1, round(plan.passes * steps_a_pass))
    scheduled = islice(_endless_batches(text, plan.batch_tokens, network.two_sided, random), steps)
    losses = []
    batches = with_progress(scheduled, steps, f"training {title} on {len(text):,} sentences")
    with job_threads(text), keeping_freed_memory(), torch.enable_grad():
        for step, batch in enumerate(batches):
            contexts = network(batch.readings, dropout)
            loss = sampled_loss(network, contexts, batch.targets, chances, random)
            losses.append(loss.item() / len(batch.targets))
            if not np.isfinite(losses[-1]):
                raise ModelError(f"its loss diverged at step {step + 1:,} of {steps:,}; {_REMEDY}")
            try:
                optimiser.step(loss / plan.batch_tokens, rate * _share_of_rate(step, steps))
            except NotImplementedError as error:
                raise _unsupported(device, plan) from error

    _refuse_hopeless_loss(losses, network.candidates)
    return network.weights()


def _unsupported(device: str, plan: Plan) -> ModelError:
    """Explain a missing operation. Sparse gradients came late to some devices, such as `mps`."""
    lacking = "an operation that it needs" if plan.tied else "the sparse gradients of tied=false"
    remedy = "device=cpu" if plan.tied else "tied=true or device=cpu"
    return ModelError(
        f"on {device}, PyTorch {torch.__version__} lacks {lacking}; "
        f"upgrade PyTorch, or give {remedy}"
    )


def _share_of_rate(step: int, steps: int) -> float:
    """Return the share of the highest rate to use. It rises quickly, and then falls toward 0."""
    warming = (step + 1) / (_WARM_UP * steps + 1)
    cooling = 1 - step / steps
    return min(warming, cooling)


def _refuse_hopeless_loss(losses: list[float], candidates: int) -> None:
    """Catch weights that have blown up, though layer normalisation has kept the loss finite."""
    last_tenth = max(1, len(losses) // 10)
    final_loss = np.mean(losses[-last_tenth:])
    guessing_loss = max(np.log(candidates), losses[0])
    if final_loss > guessing_loss + _HOPELESS:
        raise ModelError(
            f"its loss diverged to {final_loss:.3g} nats a word, worse than guessing; {_REMEDY}"
        )


def _endless_batches(
    text: Text, cells: int, two_sided: bool, random: np.random.RandomState
) -> Iterator[Batch]:
    while True:
        for sentences in like_lengths(text.lengths, cells, random):
            yield lay_out(text, sentences, two_sided)

"""Exact distributions from trained weights."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from lmcompare.errors import ModelError
from lmcompare.models.neural.batches import lay_out, like_lengths
from lmcompare.models.neural.network import Network
from lmcompare.models.torch_hardware import find_device, job_threads
from lmcompare.models.torch_products import linear
from lmcompare.text.encoded import Text

_CELLS_AT_ONCE = 2048
_LOGITS_AT_ONCE = 2**21


class Predictor:
    """A network that is loaded once, so that a call on one short sentence costs little."""

    def __init__(self, network: Network, weights: dict[str, np.ndarray], device_name: str) -> None:
        try:
            device = find_device(device_name)
        except ModelError:  # it was trained on another machine
            device = torch.device("cpu")
        # CUDA may round float32 products to ten bits (TF32), so that scores depend on the batch.
        dtype = torch.float64 if device.type == "cuda" else torch.float32
        self._network = network
        self._network.load(weights, device, dtype)
        self._network.requires_grad_(False).eval()
        candidates = self._network.tensor(np.arange(self._network.candidates))
        self._vectors = self._network.output_vectors(candidates)
        self._biases = self._network.biases[: self._network.candidates]

    def distributions(self, text: Text) -> np.ndarray:
        result = np.empty((self._predictions(text), self._network.candidates), np.float32)
        with job_threads(text), torch.inference_mode():
            for rows, _, log_probs in self._blocks(text):
                result[rows] = log_probs.cpu().numpy()
        return result

    def true_log_probs(self, text: Text) -> np.ndarray:
        result = np.empty(self._predictions(text))
        with job_threads(text), torch.inference_mode():
            for rows, targets, log_probs in self._blocks(text):
                columns = self._network.tensor(targets)[:, None]
                of_targets = log_probs.gather(1, columns)[:, 0]
                result[rows] = of_targets.cpu().numpy()
        return result

    def _predictions(self, text: Text) -> int:
        sentence_ends = 0 if self._network.two_sided else len(text)
        return len(text.tokens) + sentence_ends

    def _blocks(self, text: Text) -> Iterator[tuple[np.ndarray, np.ndarray, Tensor]]:
        """Yield a few predictions at a time: their rows, true tokens and distributions."""
        size = max(1, _LOGITS_AT_ONCE // self._network.candidates)
        for sentences in like_lengths(text.lengths, _CELLS_AT_ONCE):
            batch = lay_out(text, sentences, self._network.two_sided)
            contexts = self._network(batch.readings)
            for start in range(0, len(contexts), size):
                block = slice(start, start + size)
                logits = linear(contexts[block], self._vectors, self._biases)
                # `log_softmax` would drop a large vocabulary's tail.
                logits -= logits.logsumexp(dim=1, keepdim=True)
                yield batch.rows[block], batch.targets[block], logits.float()

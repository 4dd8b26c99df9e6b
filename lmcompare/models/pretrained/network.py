"""Running a Transformer. The module needs torch, so it is imported only on use."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from inspect import signature
from typing import Any

import numpy as np
import torch
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from lmcompare.errors import ModelError, explain
from lmcompare.models.pretrained.architectures import is_out_of_memory, longest_input
from lmcompare.models.pretrained.contract import ROUNDING_NATS
from lmcompare.models.pretrained.prefix_tree import PieceSequence, lay_out
from lmcompare.models.torch_hardware import torch_threads
from lmcompare.models.torch_products import linear, uses_onednn
from lmcompare.numerics.threads import thread_count

# These are enough rows for matrix products to reach their full rate, and few enough for attention
# to cost little.
_TREE_NODES = 384
_SCORES_AT_ONCE = 20_000_000
_PIECES_AT_ONCE = 512
_WEIGHTS_WORTH_THREADS = 1_000_000
_PEEKING_TOLERANCE = 5e-4  # nats, between two rows of one batch


class Network:
    """A pass has two steps, so that the output layer sees only the nodes that are wanted.

    That layer is a third of the work.
    """

    def __init__(self, module: Any) -> None:
        self._module = module
        self._config = module.config.get_text_config()
        self.tree_nodes = min(_TREE_NODES, longest_input(module))
        self._is_tiny = module.num_parameters() < _WEIGHTS_WORTH_THREADS
        self._output_layer = self._module.get_output_embeddings()
        #: Whether the network goes on to scale or cap what its output layer gives.
        self._finishes_logits = False
        with self._evaluating():
            self._choose_steps()

    def log_probs(
        self,
        pieces: np.ndarray,
        nodes: np.ndarray,
        visible: np.ndarray | None = None,
        cache: Any = None,
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """Make one pass over the arrays of a `PassInput`.

        It yields a slice of `nodes` at a time, with log-probabilities shaped (nodes, pieces).
        A `cache` holds the keys and values of earlier pieces, and gains those of this pass.
        """
        try:
            with self._evaluating():
                states = self._states(pieces, visible, cache)
        except (RuntimeError, IndexError, MemoryError) as error:
            fault = "ran out of memory" if is_out_of_memory(error) else "failed"
            raise ModelError(
                f"its network {fault} on {pieces.shape[1]:,} word pieces at once; "
                f"if that is too many for it, give a smaller window= ({explain(error)})"
            ) from error
        step = max(1, _SCORES_AT_ONCE // self._config.vocab_size)
        for start in range(0, len(nodes), step):
            part = slice(start, start + step)
            with self._evaluating():
                logits = self._logits(states[self._tensor(nodes[part])]).float()
                log_probs = torch.log_softmax(logits, 1, out=logits).cpu().numpy()
            self._require_numbers(log_probs)
            yield part, log_probs

    def _require_numbers(self, log_probs: np.ndarray) -> None:
        """Refuse NaN. One overflow turns its whole row to NaN, so the first column shows all."""
        dtype = str(self._module.dtype).removeprefix("torch.")
        if np.isnan(log_probs[:, 0]).any():
            remedy = "its weights may be damaged" if dtype == "float32" else "use dtype=float32"
            raise ModelError(f"its network gives NaN under dtype={dtype}; {remedy}")

    def _logits(self, states: torch.Tensor) -> torch.Tensor:
        layer = self._output_layer
        if layer is None:
            return states
        if self._finishes_logits:
            return self._finished_logits(states)
        is_plain_product = type(layer) is torch.nn.Linear and layer.bias is None
        if is_plain_product and states.is_cpu and states.dtype == torch.float32:
            return _product_in_parts(states, layer.weight)
        return layer(states)

    def _finished_logits(self, states: torch.Tensor) -> torch.Tensor:
        """Make a pass over one piece, handing the output layer these states in place of its own."""

        def swap_input(layer: Any, arguments: tuple[torch.Tensor]) -> torch.Tensor:
            return states[None]

        one_piece = self._tensor(np.zeros((1, 1), np.int64))
        with self._output_layer.register_forward_pre_hook(swap_input):
            return self._module(input_ids=one_piece).logits[0]

    def _states(
        self, pieces: np.ndarray, visible: np.ndarray | None, cache: Any = None
    ) -> torch.Tensor:
        """Return each node's input to the output layer, or its logits if that cannot run alone."""
        inputs = {"input_ids": self._tensor(pieces)}
        if cache is not None:
            inputs |= {self._cache_keyword: cache, "use_cache": True}
        if visible is not None:
            inputs |= self._tree_inputs(visible)
        if self._output_layer is None:
            return self._module(**inputs).logits.flatten(0, 1)
        caught = []

        def catch_input(layer: Any, arguments: tuple[torch.Tensor]) -> torch.Tensor:
            caught.append(arguments[0])
            return arguments[0][:, :0]  # leaves the layer nothing to do

        with self._output_layer.register_forward_pre_hook(catch_input):
            self._module(**inputs)
        return caught[0].flatten(0, 1)

    @cached_property
    def _cache_keyword(self) -> str:
        """transformers renamed this argument within version 5."""
        arguments = signature(self._module.forward).parameters
        return "cache" if "cache" in arguments else "past_key_values"

    def _tree_inputs(self, visible: np.ndarray) -> dict[str, torch.Tensor]:
        """Return the mask and positions under which each node of a tree sees only its own path."""
        dtype = self._module.dtype
        hidden = self._tensor(~visible)
        mask = torch.zeros_like(hidden, dtype=dtype).masked_fill(hidden, torch.finfo(dtype).min)
        depths = self._tensor(visible.sum(axis=1) - 1)
        return {"attention_mask": mask[None, None], "position_ids": depths[None]}

    def _choose_steps(self) -> None:
        """Find the cheapest way to the logits that gives what the network itself gives."""
        if self._output_layer is None:
            return
        probe = self.probe(4)[None]
        inputs = []
        outputs = []

        def watch(layer: Any, arguments: tuple[torch.Tensor], output: torch.Tensor) -> None:
            inputs.append(arguments[0][0])
            outputs.append(output[0].clone())

        with self._output_layer.register_forward_hook(watch):
            logits = self._module(input_ids=self._tensor(probe)).logits[0]
        if len(outputs) != 1:
            self._output_layer = None
        elif not torch.equal(outputs[0].float(), logits.float()):
            self._finishes_logits = self._can_finish(inputs[0], logits)
            if not self._finishes_logits:
                self._output_layer = None

    def _can_finish(self, states: torch.Tensor, logits: torch.Tensor) -> bool:
        try:
            self._states(self.probe(4)[None], None)
            return torch.equal(self._finished_logits(states), logits)
        except Exception:  # an architecture that minds the shape of its logits can fail in any way
            return False

    def sees_later_pieces(self) -> bool:
        """Say whether the prediction after a first piece changes with the piece that follows."""
        first, second, third = self.probe(3)
        rows = np.array([[first, second], [first, third]])
        first_nodes = np.array([0, 2])
        _, log_probs = next(self.log_probs(rows, first_nodes))
        return not np.allclose(log_probs[0], log_probs[1], rtol=0, atol=_PEEKING_TOLERANCE)

    @cached_property
    def supports_trees(self) -> bool:
        """Say whether a tree gives what plain passes do.

        Recurrence, ALiBi and local attention each break that. The probe is a tree of the full size.
        Its trunk is as deep, and its branch as far from the root, as any can be.
        """
        *trunk, one, another = self.probe(self.tree_nodes).tolist()
        trunk[1], one = sorted([trunk[1], one])  # which puts the branch last
        sequences = [tuple(trunk), (trunk[0], one, another)]
        (tree,) = lay_out(sequences, self.tree_nodes, as_trees=True)
        ends = np.array([tree.paths[0][-1], tree.paths[1][-1]])
        try:
            _, together = next(self.log_probs(tree.pieces, ends, tree.visible))
        except Exception:  # an architecture that takes no such mask can fail in any way
            return False
        alone = np.vstack([self.after_last_piece(sequence) for sequence in sequences])
        return np.allclose(together, alone, rtol=0, atol=ROUNDING_NATS)

    def after_last_piece(self, sequence: PieceSequence) -> np.ndarray:
        last_node = np.array([len(sequence) - 1])
        _, log_probs = next(self.log_probs(np.array([sequence]), last_node))
        return log_probs

    def probe(self, length: int) -> np.ndarray:
        """Return arbitrary pieces, with no repeats until all have been used."""
        shuffled = np.random.RandomState(0).permutation(self._config.vocab_size)
        return np.resize(shuffled, length)

    @contextmanager
    def _evaluating(self) -> Iterator[None]:
        """Run with no dropout or gradients, and then put back all that could affect training."""
        in_training = [layer for layer in self._module.modules() if layer.training]
        threads = 1 if self._is_tiny else thread_count()
        device = self._module.device
        accelerators = [device] if device.type == "cuda" else []
        try:
            for layer in in_training:
                layer.training = False
            with torch_threads(threads), torch.no_grad(), torch.random.fork_rng(accelerators):
                yield
        finally:
            for layer in in_training:
                layer.training = True

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(array, device=self._module.device)


def _product_in_parts(states: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    """Compute the logits of a few pieces at a time, so that they stay in the processor's cache."""
    # NumPy asks for huge pages. Torch does not, and page faults would take a fifth of the time.
    logits = torch.from_numpy(np.empty((len(states), len(weight)), np.float32))
    for start in range(0, len(weight), _PIECES_AT_ONCE):
        part = slice(start, start + _PIECES_AT_ONCE)
        logits[:, part] = linear(states, weight[part])
    return logits


def speed_up(module: Any) -> None:
    """Change a network that is ours alone, so that it gives the same scores sooner."""
    module.eval().requires_grad_(False)
    module.config.use_cache = False
    for parent in list(module.modules()):
        for name, child in parent.named_children():
            # GPT-2's activation makes eight passes over memory, and Torch's equal makes one.
            if isinstance(child, NewGELUActivation):
                setattr(parent, name, torch.nn.GELU(approximate="tanh"))
    if uses_onednn():
        _reroute_products(module)


def _reroute_products(module: Any) -> None:
    """Send the plain linear layers through our own `linear`. GPT-2's hold a transposed weight."""
    for layer in module.modules():
        if type(layer) is torch.nn.Linear:
            layer.forward = partial(linear, weight=layer.weight, bias=layer.bias)
        elif type(layer) is Conv1D:
            layer.weight.data = layer.weight.T.contiguous().T
            layer.forward = partial(linear, weight=layer.weight.T, bias=layer.bias)

"""Muon trains the layers' matrices, and Adam trains the words' tables and the vectors."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.optim import AdamW, SparseAdam

from lmcompare.models.neural.network import Network
from lmcompare.models.neural.plan import Plan

_LARGEST_GRADIENT = 1.0
_BETAS = (0.9, 0.98)
# Most rows of an untied network's tables have a gradient at only a few steps. So they move at once,
# with no momentum, and Adam remembers their gradients' sizes for longer.
_UNTIED_BETAS = (0.0, 0.999)
_UNTIED_SPEED = 1.5  # times the learning rate, for all its tables and matrices
# The rest are Muon's.
_MOMENTUM = 0.9
_ITERATIONS = 3
# s -> a s + b s^3 + c s^5 drives every singular value s in (0, 1] toward 1.
_A = 3.4445
_B = -4.775
_C = 2.0315
# A step's root mean square at a rate of 1. It is half of AdamW's usual one, so that one
# rate suits both optimisers.
_STEP_SIZE = 0.1
_TINY = 1e-12


class Optimiser:
    def __init__(self, network: Network, plan: Plan) -> None:
        self._network = network
        self._speed = 1.0 if plan.tied else _UNTIED_SPEED
        sparse_tables = network.sparse_tables()
        self._dense = [
            weight for weight in network.parameters() if weight not in set(sparse_tables)
        ]
        others = [weight for weight in self._dense if weight not in set(network.tables())]
        vectors = [weight for weight in others if weight.ndim == 1]
        matrices = [weight for weight in others if weight.ndim == 2]

        of_tables = {
            "params": network.tables(),
            "weight_decay": plan.embedding_decay,
            "betas": _BETAS if plan.tied else _UNTIED_BETAS,
            "speed": self._speed,
        }
        of_vectors = {"params": vectors, "weight_decay": 0.0, "betas": _BETAS, "speed": 1.0}
        self._adams: list[AdamW | SparseAdam] = [AdamW([of_tables, of_vectors], fused=True)]
        if sparse_tables:
            of_sparse_tables = {"params": sparse_tables, "speed": self._speed}
            self._adams.append(SparseAdam([of_sparse_tables], betas=_UNTIED_BETAS))
        self._muon = Muon(matrices, plan.weight_decay)

    def step(self, loss: Tensor, rate: float) -> None:
        self._network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self._dense, _LARGEST_GRADIENT)
        for adam in self._adams:
            for group in adam.param_groups:
                group["lr"] = rate * group["speed"]
            adam.step()
        self._muon.step(rate * self._speed)


class Muon:
    """Momentum, with each matrix's step made nearly orthogonal (Jordan et al. 2024).

    PyTorch's own works in bfloat16, which most processors only emulate, slowly.
    """

    def __init__(self, matrices: Sequence[Tensor], weight_decay: float) -> None:
        self._matrices = matrices
        self._weight_decay = weight_decay
        self._momenta = [torch.zeros_like(matrix) for matrix in matrices]

    def step(self, rate: float) -> None:
        with torch.no_grad():
            for matrix, momentum in zip(self._matrices, self._momenta, strict=True):
                momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
                direction = orthogonalised(matrix.grad.lerp(momentum, _MOMENTUM))
                matrix.mul_(1 - rate * self._weight_decay)
                matrix.sub_(direction, alpha=rate * _STEP_SIZE * max(matrix.shape) ** 0.5)


def orthogonalised(matrix: Tensor) -> Tensor:
    """Bring the singular values near 1 by Newton-Schulz iteration, keeping the singular vectors."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + _TINY)
    gram = matrix @ matrix.T
    # This bounds the largest squared singular value more tightly than the matrix's norm does,
    # which saves iterations.
    bound = gram.norm() + _TINY
    matrix = matrix / bound.sqrt()
    gram = gram / bound
    for iteration in range(_ITERATIONS):
        if iteration > 0:
            gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=_B, alpha=_C)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=_A)
    return matrix

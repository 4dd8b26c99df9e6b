"""Muon (Jordan et al. 2024) is momentum, with each matrix's step made nearly orthogonal.

PyTorch's own works in bfloat16, which most processors only emulate, slowly.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

_MOMENTUM = 0.9
_ITERATIONS = 3
# s -> a s + b s^3 + c s^5 drives every singular value s in (0, 1] toward 1.
_A = 3.4445
_B = -4.775
_C = 2.0315
# This is a step's root mean square at a rate of 1. It is half of AdamW's usual one, so that one
# rate suits both optimisers.
_STEP_SIZE = 0.1
_TINY = 1e-12


class Muon:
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

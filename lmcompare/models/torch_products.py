"""Matrix products, by the library that suits the processor.

PyTorch's own choice is Intel's MKL, which leaves AVX-512 unused on AMD's processors. oneDNN, which
PyTorch also holds, uses it. Without AVX-512, MKL is the quicker. No timing decides between them,
because they round differently, and results must repeat.
"""

import os
from functools import cache
from typing import Any

import torch
from llvmlite.binding import get_host_cpu_name
from torch import Tensor, nn
from torch.nn import functional

from lmcompare.errors import InputError

SWITCH = "LMCOMPARE_PRODUCTS"


def uses_onednn() -> bool:
    chosen = os.environ.get(SWITCH) or _suited_library()
    if chosen not in ("onednn", "torch"):
        raise InputError(f"{SWITCH} is {chosen!r}; set it to onednn or torch, or unset it")
    return chosen == "onednn" and torch.backends.mkldnn.is_available()


@cache
def _suited_library() -> str:
    is_amd = get_host_cpu_name().startswith("znver")
    has_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return "onednn" if is_amd and has_avx512 else "torch"


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Compute what `torch.nn.functional.linear` does."""
    is_plain = inputs.is_cpu and inputs.dtype == torch.float32 and inputs.numel() > 0
    if not (is_plain and uses_onednn()):
        return functional.linear(inputs, weight, bias)
    rows = inputs.reshape(-1, inputs.shape[-1])
    outputs = _OnednnLinear.apply(rows, weight, bias)
    return outputs.reshape(*inputs.shape[:-1], len(weight))


class Linear(nn.Linear):
    def forward(self, inputs: Tensor) -> Tensor:
        return linear(inputs, self.weight, self.bias)


class _OnednnLinear(torch.autograd.Function):
    """oneDNN's product, with the gradient that PyTorch does not give it."""

    @staticmethod
    def forward(context: Any, rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(rows, weight)
        context.has_bias = bias is not None
        return _by_onednn(rows, weight, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        rows, weight = context.saved_tensors
        of_rows = _by_onednn(gradient, weight.T)
        of_weight = _by_onednn(gradient.T, rows.T)
        of_bias = gradient.sum(dim=0) if context.has_bias else None
        return of_rows, of_weight, of_bias


def _by_onednn(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    # With any other layout than these two, oneDNN falls back on a slow loop.
    if not weight.T.is_contiguous():
        weight = weight.contiguous()
    bias = None if bias is None else bias.contiguous()
    return torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")

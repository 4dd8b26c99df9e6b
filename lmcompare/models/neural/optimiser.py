"""Muon trains the layers' matrices, and Adam trains the words' tables and the vectors."""

import torch
from torch import Tensor
from torch.optim import AdamW, SparseAdam

from lmcompare.models.neural.muon import Muon
from lmcompare.models.neural.network import Network
from lmcompare.models.neural.plan import Plan

_LARGEST_GRADIENT = 1.0
_BETAS = (0.9, 0.98)
# Most rows of an untied network's tables have a gradient at only a few steps. So they move at once,
# with no momentum, and Adam remembers their gradients' sizes for longer.
_UNTIED_BETAS = (0.0, 0.999)
_UNTIED_SPEED = 1.5  # times the learning rate, for all its tables and matrices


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

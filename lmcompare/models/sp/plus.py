"""The SP architecture with the changes that lowered perplexity on development text."""

from dataclasses import dataclass
from math import exp
from typing import Annotated

import numpy as np
from pydantic import Field

from lmcompare.models.contract import Cost
from lmcompare.models.sp.base import (
    Architecture,
    Bound,
    Decay,
    Passes,
    TwoLayerModel,
    Units,
    chunks,
)
from lmcompare.models.sp.blocks import Learning
from lmcompare.models.sp.inputs import Bank
from lmcompare.text.encoded import Text

_SNAPSHOT_EVERY_CHUNKS = 4


@dataclass
class SPPlus(TwoLayerModel):
    """The SP model with direct connections, gains, biases, adaptive rates and averaged weights."""

    decay: Annotated[
        tuple[Decay, ...],
        Field(min_length=1, description="a rate for each bank that feeds the paradigmatic layer"),
    ] = (3.0, 0.7)
    direct_decay: Annotated[
        tuple[Decay, ...],
        Field(description="a rate for each syntagmatic bank that feeds the output directly"),
    ] = (3.0, 0.7)
    associative_decay: Annotated[Decay, Field(description="the associative bank's rate")] = 0.15
    first_gain: Annotated[
        float, Field(gt=0, description="a neighbour's activation in the first layer's banks")
    ] = 1.0
    direct_gain: Annotated[
        float, Field(ge=0, description="the same in the direct banks; 0 removes them")
    ] = 0.7
    associative_gain: Annotated[
        float, Field(ge=0, description="the same in the associative bank")
    ] = 0.2
    paradigmatic_gain: Annotated[
        float, Field(gt=0, description="multiplies the paradigmatic activations")
    ] = 1.0
    bias: Annotated[float, Field(ge=0, description="the bias unit's activation; 0 removes it")] = (
        0.6
    )
    first_rate: Annotated[
        float, Field(gt=0, description="the paradigmatic layer's learning rate")
    ] = 0.4
    rate: Annotated[float, Field(gt=0, description="the output layer's learning rate")] = 1.8
    adaptation: Annotated[
        float,
        Field(
            ge=0,
            description="an input's rate is rate / sqrt(1 + this * its summed squared activation)",
        ),
    ] = 0.02
    averaging: Annotated[
        float,
        Field(ge=0, le=1, description="the last share of training over which weights are averaged"),
    ] = 0.4
    paradigmatic: Units = 64
    bound: Bound = 10.0
    passes: Passes = 2

    def architecture(self) -> Architecture:
        def bank(decay: float, neighbour: float, *sides: int) -> Bank:
            return Bank(decay, neighbour * exp(decay) / decay, sides)

        syntagmatic = [
            bank(decay, self.first_gain, side) for decay in self.decay for side in (-1, 1)
        ]
        direct = [
            bank(decay, self.direct_gain, side) for decay in self.direct_decay for side in (-1, 1)
        ]
        direct.append(bank(self.associative_decay, self.associative_gain, -1, 1))
        used = [bank for bank in direct if bank.gain]
        return Architecture(
            syntagmatic, used, self.paradigmatic, True, self.paradigmatic_gain, self.bias
        )

    def cost(self, train: Text, test: Text) -> Cost:
        """The sums for the average take as much as the online copy does later."""
        cost = super().cost(train, test)
        return cost._replace(bytes=cost.bytes + cost.online_bytes, online_bytes=0)

    def partial_fit(self, sentences: Text) -> None:
        self.learn(
            sentences,
            Learning(*map(float, (self.first_rate, self.rate, self.adaptation, self.bound))),
        )

    def fit(self, train: Text, dev: Text | None) -> None:
        self.start(train)
        if self.bias:  # start as the unigram model
            counts = train.counts() + 1
            unigram = np.log(counts / counts.mean()) / self.bias
            self.weights_[-1, : len(counts)] = unigram.clip(-self.bound, self.bound)
        pieces = list(chunks(train)) * self.passes
        layers = self.first_weights_, self.weights_
        sums, snapshots = [np.zeros(layer.shape, np.float32) for layer in layers], 0
        for left, piece in zip(reversed(range(len(pieces))), pieces, strict=True):
            self.partial_fit(piece)
            if left < self.averaging * len(pieces) and left % _SNAPSHOT_EVERY_CHUNKS == 0:
                snapshots += 1
                for total, layer in zip(sums, layers, strict=True):
                    total += layer
        for total, layer in zip(sums, layers, strict=True) if snapshots else ():
            np.divide(total, snapshots, out=layer)

"""Models that misbehave on purpose."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import log_softmax

from lmcompare import Model
from lmcompare.models.contract import Cost


@dataclass
class Unigram(Model):
    add: float = 1.0

    def fit(self, train, dev):
        self.counts_ = train.counts() + self.add

    def scores(self, sentences):
        return np.tile(np.log(self.counts_), (len(sentences.tokens), 1))

    def log_probs(self, sentences):
        return log_softmax(self.scores(sentences), axis=1)


class Peeker(Unigram):
    def scores(self, sentences):
        return super().scores(sentences) + 0.01 * np.eye(len(self.counts_))[sentences.tokens]


class Unnormalised(Unigram):
    def log_probs(self, sentences):
        return super().log_probs(sentences) + 0.001


class Broken(Unigram):
    def fit(self, train, dev):
        raise RuntimeError("no luck <b>today</b>")


class Crashing(Unigram):
    def fit(self, train, dev):
        os._exit(3)


@dataclass
class Gated(Unigram):
    """Leaves its process id in a folder, and trains only once a file named `go` is there."""

    folder: str = ""
    gigabytes: float = 0.0

    def fit(self, train, dev):
        Path(self.folder, f"{os.getpid()}.pid").touch()
        while not Path(self.folder, "go").exists():
            time.sleep(0.05)
        super().fit(train, dev)

    def cost(self, train, test):
        return Cost(0.0, self.gigabytes * 1e9)  # the shortest job, so it is started last


@dataclass
class Bigram(Model):
    """Gives only next-word distributions. The last id is the sentence's edge."""

    add: float = 0.1

    def fit(self, train, dev):
        counts = np.full((len(train.vocabulary) + 1,) * 2, self.add)
        np.add.at(counts, (np.roll(train.with_ends(), 1), train.with_ends()), 1)
        self.table_ = np.log(counts / counts.sum(axis=1, keepdims=True))

    def next_log_probs(self, sentences):
        return self.table_[np.roll(sentences.with_ends(), 1)]


@dataclass
class Slow(Unigram):
    """Slow enough to be cached. Each fit leaves a line in a file."""

    log: str = ""

    def fit(self, train, dev):
        with open(f"{self.log}.txt", "a", encoding="utf-8") as stream:
            stream.write(f"{len(train)}\n")
        time.sleep(0.3)
        super().fit(train, dev)

"""Small texts and ways of running the program, for all tests."""

import csv
import io
import os
import subprocess
import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from lmcompare.corpus.dataset import load_dataset
from lmcompare.corpus.settings import DataSettings
from lmcompare.evaluation.methods import measure
from lmcompare.evaluation.statistics import Bootstrap
from lmcompare.models.specs import ModelSpec
from lmcompare.tasks.registry import build_task
from lmcompare.text.encoded import Text
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.text.vocabulary import Vocabulary
from lmcompare.training.recipe import Recipe
from lmcompare.training.trainer import Trainer

ROOT = Path(__file__).parent.parent
CORPORA = ROOT / "corpora"
# Libraries open files with no encoding, and their warnings would pass for our messages.
ENVIRONMENT = {"PYTHONPATH": str(ROOT), "PYTHONWARNINGS": "ignore::EncodingWarning"}
needs_unix = pytest.mark.skipif(os.name != "posix", reason="it needs Unix's signals or limits")


def text_of(lines, vocabulary=None, size=1000):
    """From sentences between slashes, or a list of them."""
    sentences = [line.split() for line in (lines.split("/") if isinstance(lines, str) else lines)]
    counts = Counter(word for sentence in sentences for word in sentence)
    return Text.from_words(sentences, vocabulary or Vocabulary.from_counts(counts, size))


def markov_lines(count, seed, words=30, longest=12):
    """Sentences in which each word depends on the last, so that context is worth having."""
    transitions = np.random.RandomState(0).dirichlet(
        3 / np.arange(1, words + 1) / np.log(words), words
    )
    random, lines = np.random.RandomState(seed), []
    for _ in range(count):
        sentence = [0]
        for _ in range(random.randint(1, longest + 1)):
            sentence.append(random.choice(words, p=transitions[sentence[-1]]))
        lines.append(" ".join(f"w{word}" for word in sentence[1:]))
    return lines


def markov_texts(train=200, test=30, words=30, longest=12):
    training = text_of(markov_lines(train, 1, words, longest), size=words - 8)
    return training, text_of(markov_lines(test, 2, words, longest), training.vocabulary)


def trained_model(spec, train, dev=None):
    return Trainer(train, dev, Tokenizer(tokenized=True)).trained(
        Recipe(ModelSpec.of(spec), train, 0)
    )


def trained(spec, train, dev=None):
    """The fitted model alone."""
    return trained_model(spec, train, dev).model


def with_token(text, slot, word):
    tokens = text.tokens.copy()
    tokens[slot] = word
    return replace(text, tokens=tokens)


def write(path, lines):
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def scores_in(folder):
    """The rows of results.csv, less the timings."""
    return [
        {k: v for k, v in row.items() if not k.endswith("_seconds")}
        for row in read_csv(folder / "results.csv")
    ]


def start(*arguments, **options):
    """The program in a process group of its own, as a shell would start it."""
    command = [sys.executable, "-m", "lmcompare", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    return subprocess.Popen(
        command, env=os.environ | ENVIRONMENT, start_new_session=True, **pipes, **options
    )


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return value


def loaded(task, **settings):
    """A task with its items read, beside a small text."""
    task = build_task(task)
    task.read()
    task.items = task.load(
        load_dataset(DataSettings(**{"corpus": CORPORA / "harbour.txt"} | settings))
    )
    return task


def figures(task, model):
    """Each estimate by metric and group, with no run around it."""
    layout = task.items.layout
    statistics = task.analysed(task.score(model, "frozen")).statistics
    measured = measure(
        task.metrics(), layout, statistics, Bootstrap(np.arange(layout.passages.max() + 1), 0)
    )
    return {(figure.metric, figure.group): figure.estimate for figure in measured}


def tsv(outcome):
    assert outcome.status == 0, outcome.err
    return list(csv.DictReader(io.StringIO(outcome.out), delimiter="\t"))

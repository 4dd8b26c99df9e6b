"""CoNLL brings both its own tokens and the text as it was typed."""

import numpy as np
import pytest

import lmcompare
from lmcompare.corpus.dataset import load_dataset
from lmcompare.corpus.settings import DataSettings
from lmcompare.errors import InputError
from lmcompare.stimuli.reading import read_words
from lmcompare.stimuli.shapes import Shape
from tests.support import figures, loaded, write


def sentence(words, comment=""):
    """A word that ends in ~ has no space after it, and du=de+le has a range."""
    lines = [f"# text = {comment}"] if comment else []
    number = 1
    for word in words.split():
        typed, _, parts = word.removesuffix("~").partition("=")
        misc = "SpaceAfter=No" if word.endswith("~") else "_"
        rows = [(str(number), typed, misc)]
        if parts:
            rows = [(f"{number}-{number + 1}", typed, misc)]
            rows += [(str(number + step), part, "_") for step, part in enumerate(parts.split("+"))]
        lines += [
            "\t".join([word_id, form, *"____", "0", "_", "_", misc]) for word_id, form, misc in rows
        ]
        number += 2 if parts else 1
    return [*lines, ""]


@pytest.mark.parametrize(
    ("lines", "typed"),
    [
        (sentence("We wo n't swim , no .", "We won't swim, no."), "We won't swim, no."),
        (sentence("We won't=wo+n't swim~ , no~ ."), "We won't swim, no."),
        (sentence("l'~ eau du=de+le port~ .", "Something else."), "l'eau du port."),
    ],
)
@pytest.mark.parametrize("name", ["a.conllu", "a.conllx", "a.txt"])
def test_what_was_typed(tmp_path, lines, typed, name):
    path = write(tmp_path / name, lines)
    assert [item.text for item in read_words(path, Shape()).items] == [typed]
    train = write(tmp_path / "train.txt", ["Boats float."])
    assert load_dataset(
        DataSettings(train=train, test=path)
    ).test.as_typed().sentences.tolist() == [typed]


def test_the_files_own_tokens_are_the_models(tmp_path):
    words = "M. Roy boit l'~ eau du=de+le port~ ."
    train = write(tmp_path / "train.conllu", sentence(words) * 2 + sentence("M. Roy dort~ .") * 2)
    test = write(tmp_path / "test.conllu", sentence("M. Roy dort du=de+le l'~ eau~ ."))
    model = lmcompare.train("kn2", train=train)
    by_token = model.score(test, by="token")
    assert (len(by_token), by_token.unknown.sum()) == (8, 0)
    assert model.score(test).word.tolist() == ["M.", "Roy", "dort", "du", "l'eau."]
    task = loaded("left-to-right", corpus=[], train=train, test=test, vocab_size="twice")
    measured = figures(task, model)
    total = 9 * np.log(measured["perplexity", ""].value)
    assert measured["word_perplexity", ""].value == pytest.approx(np.exp(total / 5))
    with pytest.raises(InputError, match="100% of the test text"):
        lmcompare.evaluate([model], test=train, tasks="left-to-right")

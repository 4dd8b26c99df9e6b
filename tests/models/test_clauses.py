import os
import subprocess
import sys

import numpy as np
import pytest

from lmcompare.corpus import clause_language
from lmcompare.errors import InputError
from lmcompare.evaluation.evaluator import score_slots
from lmcompare.models.clauses import fgrep
from lmcompare.models.clauses.encoding import SYMBOLS, Analysis, fragments_of, symbols_of, triple_of
from tests.support import text_of, trained


def test_fragments_and_their_triples():
    words = (
        "the woman , who the boy , who hit the girl , hit , blamed the man , who the girl blamed ."
    )
    triples = [
        " ".join(SYMBOLS[s] for s in triple_of(f)) for f in fragments_of(symbols_of(words.split()))
    ]
    assert triples == [
        "woman _ _",
        "boy _ who",
        "who hit girl",
        "_ hit _",
        "_ blamed man",
        "girl blamed who",
    ]
    every = [
        tuple(t)
        for sentence in clause_language.sentences()
        for t in Analysis.of(sentence).triples["complex"]
    ]
    assert (len(every), len(set(every))) == (1384, 41)


def test_gradients_match_finite_differences():
    """Check the second of two steps, so that the context is not zero.

    Word 0 is input twice, and is also a target.
    """
    random, rate = np.random.RandomState(0), 1e-7
    hidden, output, lexicon = (
        random.normal(0, 0.5, (4, 14)),
        random.normal(0, 0.5, (6, 5)),
        random.uniform(0.2, 0.8, (5, 3)),
    )
    inputs, targets = np.array([[1, 2, 3], [0, 0, 1]]), np.array([[3, 2], [0, 2]])

    def forward(words, context):
        layer = 1 / (1 + np.exp(-hidden @ np.concatenate([lexicon[words].ravel(), context, [1]])))
        return layer, 1 / (1 + np.exp(-output @ np.append(layer, 1)))

    def change_after(steps):
        arrays = hidden.copy(), output.copy(), lexicon.copy()
        training = fgrep.TrainingSteps(
            inputs, targets, np.array([True, False]), np.array([0, steps])
        )
        fgrep.learn(fgrep.Module(*arrays[:2]), training, 0, arrays[2], rate, rate)
        return arrays

    context, wanted = forward(inputs[0], np.zeros(4))[0], lexicon[targets[1]].ravel()
    for array, one, two in zip(
        (hidden, output, lexicon), change_after(1), change_after(2), strict=True
    ):
        slopes = np.zeros(array.shape)
        for index in np.ndindex(array.shape):
            for sign in (1, -1):
                array[index] += sign * 1e-6
                slopes[index] += (
                    sign * 0.5 * ((wanted - forward(inputs[1], context)[1]) ** 2).sum() / 2e-6
                )
                array[index] -= sign * 1e-6
        np.testing.assert_allclose((two - one) / rate, -slopes, atol=1e-6)


def test_the_lexicon_stays_in_range_and_the_blank_stays_zero():
    lexicon = trained("clauses:epochs=5,rates=3", clause_language.clause_text()[:30]).lexicon_
    assert (lexicon.min(), lexicon.max(), lexicon[-1].max()) == (0, 1, 0)


def test_training_gives_the_same_bits_without_this_processors_extensions(cli, tmp_path):
    command = ["train", "clauses:epochs=2,rates=0.1", "--corpus", "clauses", "--out"]
    assert cli(*command, "native").status == 0
    environment = os.environ | {"NUMBA_CPU_NAME": "generic"}
    subprocess.run(
        [sys.executable, "-m", "lmcompare", *command, "generic"], env=environment, check=True
    )
    np.testing.assert_array_equal(
        *(np.load(tmp_path / name)["lexicon_"] for name in ("native", "generic"))
    )


def test_the_floor_is_exact():
    text = clause_language.clause_text()
    assert np.exp(
        -score_slots(trained("clauses-floor", text), text).log_prob.mean()
    ) == pytest.approx(2 ** (456 / 5980))


@pytest.mark.parametrize("name", ["clauses", "clauses-floor"])
def test_other_text_is_refused(name):
    with pytest.raises(InputError, match="only on its own language"):
        trained(name, text_of("the man hit the man ."))

import subprocess
import sys

import numpy as np
import pytest

from lmcompare.errors import InputError
from lmcompare.evaluation.evaluator import evaluate
from tests.support import text_of, trained


def test_probabilities_follow_the_stated_rule(tiny_bert):
    import transformers

    train = text_of("w1 w2 w12 w12 w12 w34")
    ours = np.exp(
        trained(f"masked-lm:name={tiny_bert}", train).log_probs(text_of("w12 w34 w2 other", train.vocabulary))[1]
    )
    fill = transformers.pipeline("fill-mask", str(tiny_bert), top_k=25)
    pieces = {guess["token_str"]: guess["score"] for guess in fill("w12 [MASK] w2 [UNK]")}
    rest = 1 - pieces["w1"] - pieces["w2"]
    expected = {"w1": pieces["w1"], "w2": pieces["w2"], "w12": rest * 4 / 7, "w34": rest * 2 / 7, "<unk>": rest / 7}
    np.testing.assert_allclose(ours, [expected[word] for word in train.vocabulary.words], rtol=1e-4)


def test_a_sentence_longer_than_the_model_passes_the_audit(tiny_bert):
    text = text_of([" ".join(f"w{i * 37 % 150}" for i in range(90))])
    assert np.isfinite(evaluate(trained(f"masked-lm:name={tiny_bert}", text), text).log_prob).all()


def test_a_folder_with_no_model_is_refused(tiny_bert, tmp_path):
    with pytest.raises(InputError, match="cannot load"):
        trained(f"masked-lm:name={tmp_path}", text_of("a b"))


def test_the_extra_is_imported_only_on_use():
    code = "import sys, lmcompare.cli.catalogue as c; list(c.describe_models()); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

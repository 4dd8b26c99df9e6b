"""A report gives each model its own text and size, and says how a pretrained one was used."""

import pytest

import lmcompare
from tests.support import CORPORA

pytest.importorskip("transformers")


def test_a_pretrained_model_is_level_and_its_methods_follow_its_settings(tiny_gpt2, tmp_path):
    human = {"name": "human", "path": CORPORA / "reading-times.csv", "measures": ["made_up_rt"]}
    human |= {"word_field": "word", "item_field": ["item"], "order_field": "position"}
    plain = f"causal-lm:name={tiny_gpt2},boundary=false,start=false"
    table = lmcompare.evaluate(
        ["kn2", f"{tiny_gpt2}:label=usual", {"name": plain, "label": "plain"}],
        corpus=CORPORA / "harbour.txt",
        sizes=[40, 80],
        tasks=[human | {"label": "times"}],
        out=tmp_path,
        jobs=1,
        quiet=True,
    )
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<h1>Language models compared on times</h1>" in page
    assert "80 training sentences for kn2." in page
    assert ">Test<" not in page
    assert "=None" not in page
    rows = table[(table.metric == "held_out_delta") & (table.train_sentences == 80)]
    assert f"</h1>\n<p>{rows.model[rows.value.idxmax()]} " in page

    methods = (tmp_path / "methods.md").read_text(encoding="utf-8")
    assert "under usual was the sum over its subword pieces, corrected for word bound" in methods
    assert "under plain was the sum over its subword pieces, with no correction" in methods
    assert "For usual, a start token preceded" in methods
    assert "For plain, no start token" in methods
    assert "models usual and plain read the text as typed" in methods
    assert "We trained kn2 on nested samples of 40 and 80 sentences." in methods

    figure = lmcompare.plot(table)
    assert sum(line.get_linestyle() == "-." for line in figure.axes[0].lines) == 2
    assert "nats" in figure.axes[0].get_ylabel()
    comparison = lmcompare.plot(table, "comparison")
    assert "training" not in comparison.get_suptitle()

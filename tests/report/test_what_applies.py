"""A page says each thing once, in plain words, and leaves out what does not apply to its run."""

import html
import re

import pytest

import lmcompare
from lmcompare.report import pictures
from lmcompare.report.tables import Table
from lmcompare.results.finished_run import Results
from tests import tiny_models
from tests.support import CORPORA, markov_lines, read_csv, write

PAIRS = f"pairs:path={CORPORA / 'pairs.csv'}"


def page_of(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    return re.sub(r"base64,[^\"]*", "", page.partition("</style>")[2])


@pytest.fixture(scope="module")
def slots(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slots")
    repeated = " ".join(f"w{number}" for number in range(12))
    lmcompare.compare(
        ["sp", "kn2", "kn2-both", "kn1"],
        train=write(folder / "train.txt", [repeated, *markov_lines(200, 1)]),
        test=write(folder / "test.txt", [repeated, *markov_lines(200, 2, longest=9)]),
        tokenized=True,
        sizes=[50, "all"],
        out=folder / "r",
        jobs=1,
        quiet=True,
    )
    return folder / "r"


def test_wide_curves_have_every_context_on_one_pair_of_axes(slots):
    (picture,) = pictures.learning_curves(Results(slots).main_slots)
    assert len(picture.figure.axes) == 2
    (axes,) = picture.wide_figure.axes
    assert {text.get_text() for text in axes.texts} == {
        "sp (both sides)",
        "sp (online, both sides)",
        "kn2-both",
        "kn2 (left only)",
        "kn1 (no context)",
    }
    drawn = [line.get_xydata().tolist() for line in axes.lines]
    rows = read_csv(slots / "results.csv")
    for result in {(row["model"], row["mode"]) for row in rows}:
        own = [row for row in rows if (row["model"], row["mode"]) == result]
        assert [[int(row["train_tokens"]), float(row["perplexity"])] for row in own] in drawn


def test_housekeeping_is_under_the_data_and_the_test_text_is_counted_once(slots):
    above, _, data = page_of(slots).partition("<h2>Data and settings</h2>")
    assert "Left out the test sentences" in data
    assert "Left out" not in above
    assert 'class="notice"' not in above
    assert above.partition("<h2>Methods</h2>")[0].count(" test tokens") == 1


def test_headings_are_plain_words_with_the_users_own_labels(harbour, tmp_path):
    own = {"name": "pairs", "path": CORPORA / "pairs.csv", "label": "<b>mine</b>: a & b"}
    tasks = [f"{PAIRS},sample=3", f"{PAIRS},sample=5", own]
    lmcompare.evaluate([harbour("kn2")], tasks=tasks, keep_repeats=True, out=tmp_path, quiet=True)
    page = page_of(tmp_path)
    assert "<b>" not in page
    assert [html.unescape(one) for one in re.findall("<h2>(.*)</h2>", page)][1:4] == [
        "Minimal pairs: pairs (sample 3)",
        "Minimal pairs: pairs (sample 5)",
        "Minimal pairs: <b>mine</b>: a & b",
    ]


def test_pretrained_models_alone_have_no_training_vocabulary_or_modes(cli, tmp_path):
    pytest.importorskip("transformers")
    (tmp_path / "tiny").mkdir()
    tiny_gpt2 = tiny_models.tiny_gpt2(tmp_path / "tiny")
    flags = "--corpus", CORPORA / "harbour.txt", "--tasks", "left-to-right", PAIRS, "--out", "r"
    outcome = cli("run", "--models", tiny_gpt2, *flags)
    assert outcome.status == 0, outcome.err
    folder = tmp_path / "r"
    above_the_signature, _, _ = page_of(folder).partition("Signature: ")
    texts = [outcome.out, above_the_signature]
    for name in ("table.md", "comparison.svg", "categories-1.svg"):
        texts.append((folder / name).read_text(encoding="utf-8"))
    for text in texts:
        assert not re.findall(
            "candidates|frozen|training (?:sentences|tokens)|after 0|Every size", text
        )
    assert not (folder / "results.csv").exists()
    assert {row["mode"] for row in read_csv(folder / "metrics.csv")} == {"frozen"}


def test_a_column_with_no_value_is_dropped():
    table = Table(["a", "b", "c", "d"], ["group", ["x", "", "–", "1"], ["y", "", "", "–"]], 2)
    assert table.without_empty_columns() == Table(["a", "d"], ["group", ["x", "1"], ["y", "–"]], 1)

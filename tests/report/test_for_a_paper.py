"""What an author takes away from a run: its answer, figures, methods and shaded items."""

import html
import re
import shutil
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

import lmcompare
from lmcompare.corpus.dataset import load_dataset
from lmcompare.corpus.settings import DataSettings
from lmcompare.errors import InputError
from lmcompare.report.columns import METRICS
from lmcompare.report.plot_style import marks_of
from lmcompare.report.tables import Table
from lmcompare.results.short_names import short_model_names, short_task_names
from tests.support import CORPORA, read_csv, trained_model, tsv, write

ODD = r"_a $x$ <b>&"
HARBOUR = CORPORA / "harbour.txt"
HEADINGS = {
    "pairs": "Minimal pairs",
    "left-to-right": "Predicting the next word",
    "slots": "Predicting a hidden word",
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    table = lmcompare.evaluate(
        ["uniform", {"name": "kn3", "label": ODD}, "gt2"],
        corpus=HARBOUR,
        sizes=[40, "all"],
        tasks=[f"pairs:path={CORPORA / 'pairs.csv'}", "left-to-right", "slots"],
        out=folder,
        jobs=1,
        quiet=True,
    )
    return folder, table


def page_of(folder):
    return (folder / "report.html").read_text(encoding="utf-8")


def section_of(folder, task):
    return page_of(folder).partition(f"<h2>{HEADINGS[task]}</h2>")[2].partition("</section>")[0]


def shaded_lines(page):
    """Each line's model, words and bits."""
    for model, line in re.findall(r"<dt>(.*?)</dt><dd.*?>(.*?)</dd>", page):
        bits, words = zip(*re.findall(r'title="([\d.]+) bits".*?>(.*?)</span>', line), strict=True)
        yield html.unescape(model), html.unescape(" ".join(words)), [float(one) for one in bits]


def texts_in(figure):
    figure.draw_without_rendering()
    return [text for text in figure.findobj(Text) if text.get_visible() and text.get_text().strip()]


@pytest.mark.parametrize(
    "expected",
    [
        {"causal-lm:name=distilbert/distilgpt2": "distilgpt2", "sp:rate=0.5": "sp:rate=0.5"},
        {"causal-lm:name=a/gpt2": "gpt2", "causal-lm:name=a/gpt2,start=false": "gpt2:start=false"},
        {"causal-lm:name=a/m": "a/m", "causal-lm:name=b/m": "b/m", "causal-lm:name=b/n": "n"},
        {"causal-lm:name=a/pythia-70m,revision=step1000": "pythia-70m:revision=step1000"},
        {"arpa:path=lm/kn3.arpa.gz": "lm/kn3", "kn3": "kn3"},
        {"lstm:units=256,embedding=160,passes=1": "lstm:passes=1"}
        | {"lstm:units=256,embedding=160,passes=3": "lstm:passes=3"},
        {"causal-lm:name=Qwen/Qwen2.5-0.5B": "Qwen2.5-0.5B", "mine: the best": "mine: the best"},
    ],
)
def test_short_names_are_distinct(expected):
    assert short_model_names(expected) == expected


def test_a_task_is_named_after_its_file():
    expected = {"pairs:path=data/pairs-de.csv,per=word": "pairs-de", "blimp:sample=10": "blimp"}
    expected |= {"pairs:path=pairs.en.csv": "pairs.en", "pairs:path=pairs.de.csv": "pairs.de"}
    assert short_task_names(expected) == expected


def test_the_page_opens_with_the_best_two_and_their_difference(run):
    folder, table = run
    rows = table[(table.task == "slots") & (table.metric == "perplexity")]
    best, second = rows[rows.train_sentences > 40].nsmallest(2, "value").itertuples()
    (difference,) = [
        row
        for row in read_csv(folder / "differences.csv")
        if row["task"] == "slots" and {row["model"], row["against"]} == {best.model, second.model}
    ]
    verdict = "significant" if float(difference["p"]) < 0.05 else "not significant"
    header = html.unescape(page_of(folder).partition("</header>")[0])
    assert "<h1>Language models compared on pairs and harbour.txt</h1>" in header
    sentences = header.partition("On slots, ")[2].partition("</p>")[0]
    assert sentences.startswith(f"{best.model} predicts hidden words best")
    assert f"The runner-up is {second.model}, with {second.value:.2f}." in sentences
    assert re.search(
        rf"The difference, {second.value - best.value:.2f} \(.*\), is {verdict}", sentences
    )


def test_figures_come_in_three_formats_with_labels_as_real_text(run):
    folder, _ = run
    pictures = list(folder.glob("*.png"))
    kinds = {path.stem.rstrip("-123") for path in pictures}
    assert kinds == {"comparison", "learning-curves", "categories"}
    for picture in pictures:
        assert b"/Type3" not in picture.with_suffix(".pdf").read_bytes()
        texts = ElementTree.parse(picture.with_suffix(".svg")).findall(".//{*}text")
        assert ODD in [text.text for text in texts]


def test_a_redrawn_report_is_the_same_in_every_format(run, cli, tmp_path):
    folder = shutil.copytree(run[0], tmp_path / "run")
    assert cli("report", folder).status == 0
    assert not (folder / "earlier").exists()


def test_the_methods_name_each_text_and_a_saved_model_stays_in_a_plot(harbour, tmp_path):
    table = lmcompare.evaluate(
        [{"name": harbour("kn3", pieces=500), "label": "saved"}, "kn2"],
        train=CORPORA / "island.txt",
        test=CORPORA / "stimuli.csv",
        sizes="all",
        out=tmp_path,
        jobs=1,
        quiet=True,
    )
    assert "<h1>Language models compared on stimuli.csv</h1>" in page_of(tmp_path)
    methods = (tmp_path / "methods.md").read_text(encoding="utf-8")
    assert "The text for training came from island.txt (" in methods
    assert "The text for testing came from stimuli.csv (" in methods
    assert "types, was that of saved." in methods
    assert "trained saved beforehand, on 400 sentences of harbour.txt" in methods
    assert "Each piece was hidden in turn" in methods
    table.attrs = {}
    labels = [text.get_text() for text in lmcompare.plot(table).axes[0].get_yticklabels()]
    assert {label.split()[0] for label in labels} == {"Sees", "saved", "kn2"}


@pytest.mark.parametrize("task", ["pairs", "left-to-right", "slots"])
def test_shaded_items_have_the_scores_of_their_models(run, task):
    folder, table = run
    size = int(table.train_sentences.max())
    lines = [line for line in shaded_lines(section_of(folder, task)) if line[0] == "gt2"]
    assert lines
    train = load_dataset(DataSettings(corpus=HARBOUR, vocab_size="twice")).ordered(0)
    model = trained_model("gt2", train[:size])
    for _, text, bits in lines:
        if task == "slots":  # where an unknown word pays for no spelling
            tokens = model.score(text, by="token", raw=True)
            expected = tokens.groupby("word_id").slot_surprisal.sum()
        else:
            expected = model.score(text, raw=True).surprisal
        assert bits == pytest.approx(expected.tolist(), abs=0.006)


def test_the_pairs_shown_are_those_that_only_one_model_gets_right(run):
    folder, _ = run
    rows = {row["good"]: row for row in read_csv(folder / "items/pairs.csv")}
    parts = section_of(folder, "pairs").split("<p>Only ")[1:]
    assert parts
    for part in parts:
        winner = html.unescape(part.partition(" is right")[0])
        (first, good, _), (second, _, _), *_ = shaded_lines(part)
        loser = first if winner == second else second
        assert float(rows[good][f"right_{winner}"]) == 1 > float(rows[good][f"right_{loser}"])


def test_score_draws_each_item_in_a_line_for_each_model(cli, harbour, tmp_path):
    for name in ("kn2", "kn2-both"):
        harbour(name).save(tmp_path / f"{name}.model")
    items = write(tmp_path / "items.txt", ["The ferry left.", "<script>alert(1)</script> & co"])
    rows = tsv(cli("score", "kn2.model", "kn2-both.model", items, "--as-typed", "--html", "s.html"))
    page = (tmp_path / "s.html").read_text(encoding="utf-8")
    assert "<script" not in page
    lines = list(shaded_lines(page))
    assert [text for _, text, _ in lines[::2]] == items.read_text(encoding="utf-8").splitlines()
    for own, column in [(lines[::2], "surprisal_kn2"), (lines[1::2], "slot_surprisal_kn2-both")]:
        bits = [value for _, _, values in own for value in values]
        assert bits == pytest.approx([float(row[column]) for row in rows], abs=0.006)
    assert "ends in .html or .htm" in cli("score", "kn2.model", items, "--html", items).err


def test_plot_draws_the_tables_own_figures_and_keeps_each_models_style(run):
    folder, table = run
    own = table[(table.model == "gt2") & (table.task == "slots") & (table.metric == "top1")]
    for source in (table, table[table.model != "uniform"], pd.read_csv(folder / "metrics.csv")):
        axes = lmcompare.plot(source, task="slots", metric="top1").axes[0]
        line = next(line for line in axes.lines if line.get_marker() == marks_of(2)["marker"])
        assert line.get_color() == marks_of(2)["color"]
        assert line.get_xydata() == pytest.approx(own[["train_tokens", "value"]].to_numpy())
    for kind in ("comparison", "groups"):
        axes = lmcompare.plot(table, kind).axes[0]
        styles = {(line.get_marker(), line.get_color()) for line in axes.lines}
        assert {
            (marks_of(style)["marker"], marks_of(style)["color"]) for style in range(3)
        } < styles


def test_plot_suits_the_table_or_says_what_it_has(run):
    _, table = run
    one_size = table[table.train_sentences == 40]
    assert "Accuracy" in lmcompare.plot(one_size).axes[0].get_xlabel()
    assert lmcompare.plot(table)._repr_png_().startswith(b"\x89PNG")
    for choice, cause in [
        ({"kind": "curves"}, "no curves to plot; it has comparison, groups"),
        ({"kind": "pie"}, "choose from curves"),
        ({"task": "ucl"}, "it has pairs, left-to-right, slots"),
        ({"metric": "top1"}, "it has accuracy, ties"),
    ]:
        with pytest.raises(InputError, match=cause):
            lmcompare.plot(one_size, **choice)


def test_plot_draws_a_factorial_experiment_by_region(harbour):
    regions = ["subject", "modifier", "verb", "end"]
    task = {"name": "effects", "path": CORPORA / "agreement.csv", "regions": regions}
    table = lmcompare.evaluate(
        [harbour("kn2", pieces=500)],
        tasks=[task | {"factors": ["grammar", "distractor"]}],
        jobs=1,
        quiet=True,
    )
    bare = table.copy()
    bare.attrs = {}
    means = table[table.metric == "surprisal"].value.to_numpy().reshape(4, 4).T
    for source in (table, bare):
        axes = lmcompare.plot(source).axes[0]
        lines, _ = axes.get_legend_handles_labels()
        np.testing.assert_allclose([line.get_ydata() for line in lines], means)
        assert [tick.get_text() for tick in axes.get_xticklabels()] == regions


def crowded(models, groups):
    random = np.random.RandomState(0)
    rows = []
    for model in range(models):
        for size in (100, 1000):
            for group in ["", *(f"a_long_paradigm_name_number_{one}" for one in range(groups))]:
                value = random.uniform(0.7, 0.72)
                cell = [f"a rather long label {model}", "left", "frozen", 0, size, 20 * size]
                rows.append(
                    ["task", group, "accuracy", *cell, 10, value, value - 0.01, value + 0.01]
                )
    return pd.DataFrame(rows, columns=METRICS)


@pytest.mark.parametrize(
    ("kind", "models", "groups"), [("curves", 30, 0), ("comparison", 30, 0), ("groups", 3, 100)]
)
def test_in_a_crowded_figure_no_label_is_cut_off_or_hides_another(kind, models, groups):
    figure = lmcompare.plot(crowded(models, groups), kind)
    boxes = [text.get_window_extent() for text in texts_in(figure) if "long" in text.get_text()]
    assert len(boxes) == models + groups
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_thirty_models_differ_without_colour():
    assert len({(marks_of(one)["marker"], marks_of(one)["fillstyle"]) for one in range(30)}) == 30


def test_a_wide_latex_table_stacks_its_headings():
    latex = Table(["Model", "Perplexity per word"], [["a" * 40, "1"]]).latex()
    assert r"\begin{tabular}[b]{@{}r@{}}Perplexity\\per word\end{tabular}" in latex
    assert "table*" in latex

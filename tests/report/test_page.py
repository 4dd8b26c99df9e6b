"""The page in a real browser, made from text and labels that look like markup."""

import html
import re
import shutil
import warnings

import pytest
from playwright.sync_api import sync_playwright

import lmcompare
from lmcompare.evaluation.statistics import Estimate
from lmcompare.report.dot_plots import Dot, dot_plot
from lmcompare.report.plot_style import SLOT_PERPLEXITY, as_files
from lmcompare.results.finished_run import Results
from tests.support import CORPORA, markov_lines, read_csv, write

HOSTILE = ["<script>alert(1)</script>", "=1+1", "$x$", "a_b", "null", '"']
LABELS = ["<img src=x onerror=alert(1)>", "=1+1", r"$\frac$", "null"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    lines = [
        " ".join(HOSTILE[int(word[1:]) % 6] for word in line.split())
        for line in markov_lines(800, 1)
    ]
    models = [
        {"name": name, "label": label}
        for name, label in zip(["kn2", "kn2-both", "sp", "kn1"], LABELS, strict=True)
    ]
    lmcompare.compare(
        models, corpus=write(folder / "text.txt", lines), tokenized=True, out=folder, quiet=True
    )
    return folder


def test_labels_and_tokens_read_back(folder):
    results = Results(folder)
    assert list(results.record.models) == LABELS
    assert set(results.main_slots.test.words()) == set(HOSTILE)
    assert {row["model"] for row in read_csv(folder / "results.csv")} == {*LABELS, "'=1+1"} - {
        "=1+1"
    }


def test_one_size_makes_no_curve(folder, tmp_path):
    lmcompare.compare(
        ["kn2"], corpus=folder / "text.txt", tokenized=True, sizes="all", out=tmp_path, quiet=True
    )
    assert "against training size" not in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert not list(tmp_path.glob("learning-curves*"))


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not on the PATH")
def test_the_page_in_chromium(folder, tmp_path):
    alone = shutil.copy(folder / "report.html", tmp_path)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-quic"]
        )
        page, events = browser.new_page(offline=True), []
        for event in ("dialog", "pageerror", "request"):
            page.on(event, lambda item: events.append(getattr(item, "url", item)))
        page.goto(f"file://{alone}")
        assert [url for url in events if not url.startswith("data:")] == [f"file://{alone}"]
        assert page.locator("h2").all_inner_texts() == [
            "Predicting a hidden word",
            "Methods",
            "Data and settings",
        ]
        page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
        frozen = [row for row in Results(folder).main_slots.at_size() if row.mode == "frozen"]
        value, best = min((row.estimate("perplexity").value, row.model) for row in frozen)
        assert (
            f"{best} predicts hidden words best, with slot perplexity {value:.3f}"
            in page.inner_text("header")
        )
        assert all(text in page.inner_text("main") for text in [*HOSTILE, *LABELS, "<unk>"])
        assert page.locator("script").count() == 0
        dots_wide = "[...document.images].map(image => image.naturalWidth)"
        assert page.evaluate(dots_wide) == [2100, 1020]
        curves, table = (page.locator(one).first.bounding_box() for one in ("img", "table"))
        assert curves["width"] == table["width"]
        assert curves["y"] < table["y"]
        page.set_viewport_size({"width": 390, "height": 800})
        page.wait_for_function("document.images[0].naturalWidth == 1020")
        for width, media in ((1280, "screen"), (390, "screen"), (680, "print")):
            page.set_viewport_size({"width": width, "height": 800})
            page.emulate_media(media=media)
            assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_sample_slots_show_a_short_window_as_typed_with_unknown_words_marked(tmp_path):
    lmcompare.compare(
        ["kn2"],
        corpus=CORPORA / "harbour.txt",
        vocab_size=40,
        sizes="all",
        out=tmp_path,
        quiet=True,
    )
    quotes = re.findall(
        r"<blockquote.*?>(.*?)</blockquote>",
        (tmp_path / "report.html").read_text(encoding="utf-8"),
        re.DOTALL,
    )
    source = " ".join((CORPORA / "harbour.txt").read_text(encoding="utf-8").split())
    assert any('<span class="unknown">' in quote for quote in quotes)
    assert all(
        html.unescape(re.sub("<.*?>", "", quote)).strip("… \n") in source for quote in quotes
    )


def test_a_label_in_another_script_is_never_drawn_as_boxes():
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # Matplotlib warns of each glyph that it lacks
        figure = dot_plot({"Models": [Dot("模型 α", Estimate(2, 1, 3), "2", 0)]}, SLOT_PERPLEXITY)
        as_files(figure)

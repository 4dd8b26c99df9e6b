"""The figures of a factorial experiment, at ordinary and at large sizes."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

import lmcompare
from lmcompare.evaluation.statistics import Estimate
from lmcompare.report import effects
from lmcompare.report.region_plot import region_plot
from lmcompare.results.finished_run import Results
from lmcompare.tasks.findings import RegionText
from tests.support import CORPORA

WORDS = ["the", "ferry", "boat", "keeper", "waited", "home", "old", "crew"]


def drawn(regions, conditions, word):
    names = [f"region_{number}" for number in range(regions)]
    levels = [f"level {number}" for number in range(conditions)]
    texts = [RegionText("", name, one, word, {"f": one}) for one in levels for name in names]
    means = {(text.region, text.condition): Estimate(5, 4, 6) for text in texts}
    figure = region_plot({"kn3": means}, texts)
    figure.draw_without_rendering()
    return figure


@pytest.mark.parametrize(
    ("regions", "conditions", "word", "is_shown"),
    [
        (4, 2, "misunderstanding", True),
        (8, 4, "investigation", True),
        (6, 20, "ferry", True),
        (40, 4, "ferry", False),
        (40, 20, "ferry", False),
    ],
)
def test_no_text_lies_on_another_and_words_are_left_out_unless_they_fit(
    regions, conditions, word, is_shown
):
    figure = drawn(regions, conditions, word)
    panel, beneath = figure.axes
    assert {text.get_text() for text in beneath.texts} == ({word} if is_shown else set())
    texts = [*panel.get_xticklabels(), *beneath.texts, *figure.legends[0].get_texts()]
    boxes = [text.get_window_extent() for text in texts]
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


@pytest.fixture
def ranking(tmp_path):
    """Nine groups and two models."""
    random = np.random.RandomState(0)
    rows = []
    for group, item in np.ndindex(9, 4):
        for level, verb in zip("ab", random.choice(WORDS, 2, replace=False), strict=True):
            rows.append([f"g{group}", item, level, f"{WORDS[item]} {'old ' * group}crew", verb])
    table = pd.DataFrame(rows, columns=["group", "item", "f", "start", "verb"])
    task = {"name": "effects", "path": table, "factors": "f", "regions": ["start", "verb"]}
    task |= {"item_field": "item", "group_field": "group"}
    settings = {"corpus": CORPORA / "harbour.txt", "quiet": True, "jobs": 1, "out": tmp_path / "r"}
    lmcompare.evaluate(["kn1", "kn2"], tasks=[task], sizes="all", **settings)
    return Results(tmp_path / "r").of_task("effects")


def test_one_figure_has_every_groups_effect_and_many_groups_share_a_region_figure(
    ranking, tmp_path
):
    pictures = {path.name for path in (tmp_path / "r").glob("*.png")}
    assert pictures == {"effects-1.png", "regions-1.png"}
    (figure,) = (picture.figure for picture in effects.group_pictures(ranking))
    (panel,) = figure.axes  # the first region has no effect
    labels = [label.get_text() for label in panel.get_yticklabels()]
    assert (figure.get_suptitle(), labels) == ("f: b vs a", [f"g{group}" for group in range(9)])
    stored = pd.read_csv(tmp_path / "r/effects.csv").query("region == 'verb'")
    for number, (model, own) in enumerate(stored.groupby("model")):
        assert panel.lines[number].get_xdata() == pytest.approx(own.value.to_numpy())
        ends = [bar[:, 0] for bar in panel.collections[number].get_segments() if len(bar)]
        assert np.array(ends) == pytest.approx(own[["low", "high"]].to_numpy())
        assert model in [text.get_text() for text in figure.findobj(Text)]
    (grid,) = effects.region_pictures(ranking)
    assert len(grid.figure.axes) == 18

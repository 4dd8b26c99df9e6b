import json

import numpy as np
import pandas as pd
import pytest

from lmcompare.errors import InputError
from tests.support import CORPORA, figures, loaded, write

SAMPLE = CORPORA / "reading-times.csv"
SHAPE = {"word_field": "word", "item_field": "item", "order_field": "position"}


def human(path=SAMPLE, **settings):
    return loaded(
        {
            "name": "human",
            "settings": {"path": str(path), "measures": "made_up_rt", **SHAPE, **settings},
        }
    )


def test_readers_are_averaged_in_any_order_and_missing_values_are_counted(harbour, tmp_path):
    table = pd.read_csv(SAMPLE).assign(own=lambda rows: rows.word.str.len())
    table.to_csv(tmp_path / "one.csv", index=False)
    readers = [table.assign(made_up_rt=table.made_up_rt + gap) for gap in (-30, 30, np.nan)]
    pd.concat(readers).sample(frac=1, random_state=0).sort_values("item", kind="stable").to_csv(
        tmp_path / "many.csv",
        index=False,
        sep=";",
        decimal=",",
        encoding="utf-8-sig",
        lineterminator="\r\n",
    )
    one, many = (human(tmp_path / name, controls="own") for name in ("one.csv", "many.csv"))
    assert np.array(list(figures(many, harbour("kn3")).values())) == pytest.approx(
        np.array(list(figures(one, harbour("kn3")).values())), nan_ok=True
    )
    missing = 2 * table[table.position > 1].made_up_rt.isna().sum() + (table.position > 1).sum()
    assert f"{missing} for made_up_rt" in many.items.summary


def test_readers_who_repeat_a_whole_item_are_averaged_too(harbour, tmp_path):
    items = (
        pd.read_csv(SAMPLE)
        .groupby("item")
        .agg(text=("word", " ".join), made_up_rt=("made_up_rt", "sum"))
    )
    found = []
    for readers in (1, 20):
        pd.concat([items] * readers).to_csv(tmp_path / "items.csv", index=False)
        task = human(tmp_path / "items.csv", **dict.fromkeys(SHAPE))
        found.append(list(figures(task, harbour("kn3")).values()))
    np.testing.assert_allclose(*found)


def test_a_target_a_row_gives_what_a_word_a_row_does(harbour, tmp_path):
    table = pd.read_csv(SAMPLE)
    words = table.groupby("item").word.agg(list)
    table["before"] = [" ".join(words[row.item][: row.position - 1]) for row in table.itertuples()]
    table["after"] = [" ".join(words[row.item][row.position :]) for row in table.itertuples()]
    table.to_csv(tmp_path / "targets.csv", index=False)
    shape = {
        "item_field": None,
        "order_field": None,
        "context_field": "before",
        "after_field": "after",
    }
    assert figures(human(tmp_path / "targets.csv", **shape), harbour("kn3-both")) == figures(
        human(), harbour("kn3-both")
    )


@pytest.mark.parametrize(
    ("edit", "settings", "message"),
    [
        (lambda lines: lines, {"measures": "rt"}, r"t\.csv.*no column 'rt'.*measures"),
        (lambda lines: [*lines[:3], "1,3,comes,slow,0.2", *lines[4:]], {}, r"t\.csv:4: .*'slow'"),
        (
            lambda lines: [
                lines[0],
                *(",".join([*x.split(",")[:-2], "7", "7"]) for x in lines[1:]),
            ],
            {},
            r"t\.csv:2: .* is constant",
        ),
        (lambda lines: lines[:4], {}, r"t\.csv:2: .* make 1 cluster .*need 5"),
        (lambda lines: lines, {"item_field": None}, "give --word-field with --item-field"),
    ],
)
def test_bad_tables_are_named(tmp_path, edit, settings, message):
    with pytest.raises(InputError, match=message):
        human(
            write(tmp_path / "t.csv", edit(SAMPLE.read_text(encoding="utf-8").splitlines())),
            **settings,
        )


def test_the_gate_holds_each_metric_to_its_own_direction(cli, tmp_path):
    settings = ",".join(f"{name}={value}" for name, value in SHAPE.items())
    tasks = (
        f"human:path={SAMPLE},{settings},measures=made_up_cloze,label=h",
        f"pairs:path={CORPORA / 'pairs.csv'},label=p",
    )
    flags = (
        "--corpus",
        CORPORA / "harbour.txt",
        "--sizes",
        "all",
        "--models",
        "kn3",
        "uniform",
        "--out",
        "r",
    )
    assert cli("run", *flags, "--tasks", *tasks, "left-to-right").status == 0
    ordering = "kn3 beats uniform on h: made_up_cloze by correlation"
    assert cli("check", "r", "--against", "pins.json", "--update", "--expect", ordering).status == 0

    def status(task, metric, factor):
        pins = json.loads((tmp_path / "pins.json").read_text(encoding="utf-8"))
        next(pin for pin in pins["results"] if pin["task"] == task)["metrics"][metric] *= factor
        (tmp_path / "edited.json").write_text(json.dumps(pins), encoding="utf-8")
        return cli("check", "r", "--against", "edited.json").status

    pinned = (tmp_path / "pins.json").read_text(encoding="utf-8")
    assert ('"correlation": -0.' in pinned, '"ties"' in pinned) == (True, False)
    for task, metric in (
        ("h", "correlation"),
        ("h", "held_out_delta"),
        ("h", "delta_log_likelihood"),
        ("p", "accuracy"),
    ):
        assert (status(task, metric, 1.05), status(task, metric, 0.95)) == (1, 0)
    assert (
        status("left-to-right", "bits_per_byte", 1.05),
        status("left-to-right", "bits_per_byte", 0.95),
    ) == (0, 1)
    (tmp_path / "pins.json").write_text(pinned.replace('"p": "', '"p": "other'), encoding="utf-8")
    assert "differ in: the items of p" in cli("check", "r", "--against", "pins.json").err

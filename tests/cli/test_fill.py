"""`fill` with many frames."""

import json
from functools import partial

import pandas as pd
import pytest

from lmcompare.errors import InputError
from lmcompare.trained.token_scorer import TokenScorer
from tests.spreadsheets import refusal, save_csv, save_workbook
from tests.support import tsv, write

FRAMES = ["The ___ leaves at noon.", "The keeper climbs the __________.", "The baker sells ___"]
ROWS = [["item", "rank", "frame"], *([f"00{n}", "=A1", text] for n, text in enumerate(FRAMES))]


@pytest.fixture
def model(harbour, tmp_path):
    harbour("kn3").save(tmp_path / "model")
    return harbour("kn3")


def one_by_one(model, **settings):
    return pd.concat([model.fill(frame, **settings) for frame in FRAMES], ignore_index=True)


@pytest.mark.parametrize("name", ["f.csv", "f.xlsx", "f.jsonl", "f.txt"])
def test_a_file_gives_what_its_frames_give_alone(cli, model, tmp_path, name):
    save_csv(tmp_path / "f.csv", ROWS)
    save_workbook(tmp_path / "f.xlsx", {"frames": ROWS})
    records = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
    write(tmp_path / "f.jsonl", map(json.dumps, records))
    write(tmp_path / "f.txt", FRAMES)
    column = "text" if name == "f.txt" else "frame"
    rows = tsv(cli("fill", "model", name, "--text-field", column, "--top", 2))
    expected = one_by_one(model, top=2)
    assert [row[column] for row in rows[::2]] == FRAMES
    assert [row["word"] for row in rows] == expected.word.tolist()
    assert [int(row["rank"]) for row in rows] == expected["rank"].tolist()
    probabilities = [float(row["probability"]) for row in rows]
    assert probabilities == pytest.approx(expected.probability.tolist(), rel=1e-5)


@pytest.mark.parametrize(
    ("name", "read"),
    [("o.csv", pd.read_csv), ("o.xlsx", partial(pd.read_excel, engine="openpyxl"))],
)
def test_out_keeps_the_users_columns_as_text(cli, model, tmp_path, name, read):
    save_csv(tmp_path / "f.csv", ROWS)
    flags = ["--text-field", "frame", "--leave-out", "item=001", "--choices", "boat", "ferry"]
    assert cli("fill", "model", "f.csv", *flags, "--out", name).out == ""
    table = read(tmp_path / name, dtype=str)
    assert " ".join(table) == "item input_rank frame word probability rank surprisal"
    assert table["item"].tolist() == ["000", "000", "002", "002"]
    assert table.input_rank[0] == ("'=A1" if name == "o.csv" else "=A1")


def test_one_sentence_can_be_written_too(cli, model, tmp_path):
    assert cli("fill", "model", FRAMES[0], "--out", "o.csv").status == 0
    table = pd.read_csv(tmp_path / "o.csv")
    assert set(table.text) == {FRAMES[0]}
    assert table.word.tolist() == model.fill(FRAMES[0]).word.tolist()


def test_python_takes_a_list_or_a_dataframe(model):
    expected = one_by_one(model, top=2)
    repeated = model.fill([*FRAMES, FRAMES[0]], 2)
    assert list(repeated) == ["text", "word", "probability", "rank"]
    assert repeated.word.tolist() == [*expected.word, *expected.word[:2]]
    theirs = pd.DataFrame({"cloze": [0.5, None, 0.1], "frame": FRAMES}, index=[7, 7, 3])
    table = model.fill(theirs, 2, text_field="frame")
    pd.testing.assert_frame_equal(table[list(expected)], expected)
    assert table.cloze[::2].tolist() == pytest.approx(theirs.cloze.tolist(), nan_ok=True)
    with pytest.raises(InputError, match="text_field="):
        model.fill(theirs)


@pytest.mark.parametrize(
    ("second", "flags", "cause"),
    [
        ("The ferry leaves.", [], "f.csv:3: the frame has 0 blanks"),
        ("The ___ and the ___.", [], "f.csv:3: the frame has 2 blanks"),
        ("Two ___s leave.", [], "f.csv:3: ___ cannot be part of a word"),
        (FRAMES[1], ["--out", "f.csv"], "would be replaced"),
        (FRAMES[1], ["--out", "o.pdf"], ".tsv, .csv or .xlsx"),
        (FRAMES[1], ["--out", "f.csv/o.csv"], "cannot write"),
        (FRAMES[1], ["--paradigmatic"], "one sentence"),
    ],
)
def test_bad_input_is_refused_before_scoring(
    cli, model, tmp_path, monkeypatch, second, flags, cause
):
    monkeypatch.delattr(TokenScorer, "best_words")
    save_csv(tmp_path / "f.csv", [["text"], [FRAMES[0]], [second]])
    assert cause in refusal(cli("fill", "model", "f.csv", *flags))


def test_a_flag_for_files_is_not_ignored_with_a_sentence(cli, model):
    assert "--drop is for a table" in refusal(cli("fill", "model", "The / ___.", "--drop", "/"))


@pytest.mark.parametrize("sentence", ["Is there no [blank]?", "It goes on and on. " * 300])
def test_a_sentence_with_no_blank_is_not_only_a_missing_file(cli, model, sentence):
    assert "exactly one ___" in refusal(cli("fill", "model", sentence))

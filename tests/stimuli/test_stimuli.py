"""Stimuli as people save them are read right, or refused with the remedy."""

import pandas as pd
import pytest

import lmcompare
from lmcompare.errors import InputError
from lmcompare.stimuli.reading import read_words
from lmcompare.stimuli.shapes import Shape
from tests.support import tsv, write

WORDS = {"word_field": "word", "item_field": ("item",)}
ORDERED = {**WORDS, "order_field": "at"}


@pytest.fixture
def read(tmp_path):
    def stimuli(lines, name="a.csv", **shape):
        return read_words(write(tmp_path / name, lines), Shape(**shape))

    return stimuli


def texts(stimuli):
    return [item.shown for item in stimuli.items]


def word_rows(*items, start=1):
    """Each item is its name and its words. A word of `?` has no row."""
    rows = ["item,at,word"]
    for item in items:
        name, *words = item.split(" ")
        rows += [f"{name},{at},{word}" for at, word in enumerate(words, start) if word != "?"]
    return rows


def test_conditions_under_one_item_name(read):
    rows = ["item,kind,word"]
    for item, noun in enumerate(["gull", "seal"]):
        rows += [f"{item},a,{word}" for word in f"The {noun} dives deep.".split()]
        rows += [f"{item},b,{word}" for word in f"The {noun} sings well.".split()]
    with pytest.raises(
        InputError, match=r"a\.csv:2: the column 'kind' splits.*--item-field item kind"
    ):
        read(rows, **WORDS)
    both = read(rows, word_field="word", item_field=("item", "kind"))
    assert texts(both)[:2] == ["The gull dives deep.", "The gull sings well."]


def test_a_passage_whose_sentences_open_with_one_word_is_one_item(read):
    rows = ["item,sentence,word"]
    for number, sentence in enumerate(["The gull dives very deep.", "The tide comes in again."]):
        rows += [f"1,{number},{word}" for word in sentence.split()]
    assert texts(read(rows, **WORDS)) == ["The gull dives very deep. The tide comes in again."]


def test_rows_that_are_not_in_the_order_of_a_column_of_positions(read):
    heading, *rows = word_rows("1 The gull dives deep.", "2 Seals bark at night.")
    by_spelling = [heading, *sorted(rows, key=lambda row: (row[0], row.split(",")[2].lower()))]
    with pytest.raises(InputError, match=r"'at' looks like word positions.*--order-field at"):
        read(by_spelling, **WORDS)
    assert texts(read(by_spelling, **ORDERED)) == texts(read([heading, *rows], **WORDS))
    counted_both_ways = [f"{heading},left", *(f"{row},{4 - int(row[2])}" for row in rows)]
    assert len(read(counted_both_ways, **WORDS).items) == 2


def test_sure_markup_is_read_with_a_notice(read):
    stimuli = read(["After it slept%2C the gull flew.<EOS>", "It dived.<EOS>"], "a.txt")
    assert texts(stimuli) == ["After it slept, the gull flew.", "It dived."]
    assert [notice.partition(", such")[0] for notice in stimuli.notices] == [
        "Read Ibex's %2C as a comma: 1",
        "Dropped a final <EOS>: 2",
    ]
    assert texts(read(["It slept%2C"], "a.txt", as_typed=True)) == ["It slept%2C"]


@pytest.mark.parametrize(
    ("marked", "mark"),
    [
        ("The gull / dives", "/"),
        ("The gull|dives", "|"),
        ("The *gull* dives", "*"),
        ("The_gull dives", "_"),
    ],
)
def test_markup_in_most_items_is_refused(read, marked, mark):
    with pytest.raises(InputError, match=r"a\.txt:1: 2 of 3 items .*--drop .*--as-typed"):
        read([marked, marked, "Seals bark"], "a.txt")
    assert texts(read([marked], "a.txt", drop=(mark,))) == ["The gull dives"]
    assert texts(read([marked], "a.txt", as_typed=True)) == [marked]
    assert (
        len(read([marked, "Seals bark", "Gulls dive", "Tea and/or milk", "Go"], "a.txt").items) == 5
    )


def test_one_blank_is_refused(read):
    with pytest.raises(InputError, match=r"a\.txt:3: 'Fish _____.' holds a blank"):
        read(["Seals bark", "Gulls dive", "Fish _____."], "a.txt")


def test_a_word_that_a_hyphen_divides_is_scored_in_its_first_row(harbour):
    model = harbour("kn3")
    frame = pd.DataFrame({"item": 1, "word": ["A", "well-", "known", "ferry"]})
    whole = model.score("A well-known ferry").surprisal.tolist()
    scored = model.score(frame, word_field="word", item_field="item")
    assert scored.surprisal.dropna().tolist() == whole
    assert scored.surprisal.isna().tolist() == [False, False, True, False]
    apart = model.score(frame, word_field="word", item_field="item", as_typed=True)
    assert apart.surprisal.tolist() == model.score("A well- known ferry").surprisal.tolist()


def test_cells_of_han_and_kana_get_no_space(read):
    rows = word_rows("1 猫 が OK 寝る 。")
    assert texts(read(rows, **WORDS)) == ["猫が OK 寝る。"]
    assert texts(read(rows, **WORDS, no_spaces=True)) == ["猫がOK寝る。"]
    assert read(rows, **WORDS).items[0].text.split() == ["猫", "が", "OK", "寝る。"]


@pytest.mark.parametrize(
    ("broken", "line"), [("2 Seals ? at night.", 6), ("2 Seals  at night.", 6), ("2 ? bark", 5)]
)
def test_a_missing_word_is_cited_and_its_item_can_be_skipped(read, broken, line):
    rows = word_rows("1 The gull dives.", broken, "3 Fish swim.")
    with pytest.raises(InputError, match=rf"a\.csv:{line}: .*item '2'.*--skip-broken"):
        read(rows, **ORDERED)
    stimuli = read(rows, **ORDERED, skip_broken=True)
    assert (texts(stimuli), len(stimuli.rows)) == (["The gull dives.", "Fish swim."], 5)
    assert stimuli.notices == ["Left out the items that lack a word, or have two: 1, such as '2'."]


def test_positions_that_run_on_and_then_start_again(read):
    rows = word_rows("1 The gull dives.") + word_rows("2 Seals bark.", start=4)[1:]
    rows += word_rows("3 Fish swim.")[1:] + word_rows("4 Crabs walk sideways.", start=3)[1:]
    assert len(read(rows, **ORDERED).items) == 4


def test_a_target_with_no_text_after_it_under_a_two_sided_model(cli, harbour, tmp_path):
    harbour("kn3-both").save("both")
    harbour("kn3").save("left")
    path = write(
        tmp_path / "a.csv", ["before,word,after", "The,ferry,comes in.", "The ferry comes,in.,"]
    )
    flags = path, "--word-field", "word", "--context-field", "before"
    outcome = cli("score", "both", *flags)
    assert [bool(row["slot_surprisal"]) for row in tsv(outcome)] == [False, True]
    assert "--after-field" in outcome.err
    assert all(
        row["slot_surprisal"] for row in tsv(cli("score", "both", *flags, "--after-field", "after"))
    )
    assert all(row["surprisal"] for row in tsv(cli("score", "left", *flags)))


@pytest.mark.parametrize(
    ("name", "lines", "shape"),
    [
        ("a.csv", ['text,"RT', '(ms)"', "Seals bark.,300"], {}),
        ("a.tsv", ['"RT', '(ms)"\tText', "300\tSeals bark."], {}),
        ("a.csv", ["Study 2;", "", "id;text", "1;Seals bark."], {}),
        ("a.txt", ["id\tsent", "1\tSeals bark."], {"text_field": "sent"}),
        ("a.txt", ["id,text", "1,Seals bark."], {}),
        ("a.txt", ["17\teng\tSeals bark."], {"text_field": "3"}),
        ("a.csv", ["0,1", "7,Seals bark."], {"text_field": "1"}),
    ],
)
def test_tables_as_they_are_saved(read, name, lines, shape):
    assert texts(read(lines, name, **shape)) == ["Seals bark."]


@pytest.mark.parametrize(
    ("name", "lines", "shape", "message"),
    [
        ("a.txt", ["Seals bark."], {"text_field": "sent"}, "no column 'sent'"),
        ("a.txt", ["1\tSeals bark.", "2\tGulls dive."], {}, "--text-field 2"),
        (
            "items",
            ["# birds 1 a", "The gull said that", "it was late.", "? Was it late? Y"],
            {},
            "Linger files do; remove the annotation",
        ),
        (
            "a.txt",
            ["# birds 1 a", "The gull dives.", "", "# birds 1 b", "The gulls dive."],
            {},
            "Linger files do; remove the annotation",
        ),
        ("a.cha", ["*CHI:\tmore fish ."], {}, "remove the annotation"),
        ("a.txt", ["@UTF8", "@Begin", "*CHI:\tmore fish ."], {}, "CHAT transcripts"),
        ("a.tar.gz", ["x"], {}, "unpack it"),
    ],
)
def test_other_formats_are_refused_by_name(read, name, lines, shape, message):
    with pytest.raises(InputError, match=message):
        read(lines, name, **shape)


def test_a_markdown_heading_is_no_linger_header(read):
    assert len(read(["# Chapter 1 Begins", "Seals bark."], "a.txt").items) == 2


def test_one_row_out_for_each_row_in_keeps_the_index(harbour):
    model = harbour("kn3")
    frame = pd.DataFrame({"text": ["The ferry comes in.", "Gulls dive.", "It is noon."]})
    expected = model.score(frame, by="item").surprisal
    shuffled = frame.iloc[[2, 0]]
    for items in (shuffled, shuffled.text):
        assert (
            shuffled.assign(s=model.score(items, by="item").surprisal).s.tolist()
            == expected[[2, 0]].tolist()
        )


def test_other_shapes_in_python(harbour):
    model = harbour("kn3")
    assert model.score({"text": ["We are"]}).word.tolist() == ["We", "are"]
    assert model.score([{"text": "We are"}]).word.tolist() == ["We", "are"]
    frame = pd.DataFrame({"a": 1, "b": [1, 1, 2, 2], "word": ["We", "are", "We", "go"]})
    assert model.score(frame, word_field="word", item_field=["a", "b"]).sentence_id.tolist() == [
        1,
        1,
        2,
        2,
    ]
    for call in (
        lambda: model.score([["We", "are"]]),
        lambda: model.score(7),
        lambda: model.fill([["We ___"]]),
    ):
        with pytest.raises(lmcompare.InputError):
            call()


def test_score_says_what_it_read_and_charges_nonsense_by_default(cli, harbour, tmp_path):
    harbour("kn3").save("m")
    outcome = cli("score", "m", write(tmp_path / "a.txt", ["The Ferry is qzxwv.", "It is."]))
    assert "Read 2 items" in outcome.err
    assert "as the model sees it: the ferry is <unk> ." in outcome.err
    surprisal = {row["word"]: float(row["surprisal"]) for row in tsv(outcome)}
    assert max(surprisal, key=surprisal.get) == "qzxwv."
    assert "--tokenized text" not in cli("score", "m", "a.txt", "--tokenized").err

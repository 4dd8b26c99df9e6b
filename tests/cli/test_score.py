"""`score` by word and by item, the three shapes of table, and files of other tools."""

import os
import subprocess
import sys

import pytest

from tests.support import CORPORA, ENVIRONMENT, start, tsv, write

BY_WORD = [
    "sentence_id",
    "word_id",
    "word",
    "sentence_in_item",
    "surprisal",
    "slot_surprisal",
    "unknown",
]
WORDS = "--word-field", "w", "--item-field", "item"
ARPA = (
    "\\data\\\nngram 1=5\n\n\\1-grams:\n"
    "-99\t<s>\n-1\t</s>\n-0.30103\t{}\n-0.5228787\t{}\n-1\t<unk>\n\n\\end\\"
)


@pytest.fixture
def model(harbour, tmp_path):
    harbour("kn3").save(tmp_path / "model")
    return tmp_path / "model"


def test_by_word_and_by_item(cli, model, harbour, tmp_path):
    items = write(tmp_path / "s.csv", ["id,text", '7,"The ferry isn’t  old, zebra."'])
    words = tsv(outcome := cli("score", model, items, "--by", "word"))
    assert list(words[0]) == [*BY_WORD, "id"]
    assert [row["word"] for row in words] == ["The", "ferry", "isn’t", "old,", "zebra."]
    assert f"{sum(row['unknown'] == '1' for row in words)} of 5 words" in outcome.err
    harbour("kn3-both").save(model)
    (item,) = tsv(cli("score", model, items, "--by", "item"))
    assert list(item) == [
        "sentence_id",
        "text",
        "words",
        "surprisal",
        "slot_surprisal",
        "unknown",
        "id",
    ]
    assert (item["words"], item["surprisal"], float(item["slot_surprisal"]) > 0) == ("5", "", True)


def test_the_three_shapes_agree_and_rows_come_back_in_their_order(cli, model, tmp_path):
    whole = tsv(
        cli(
            "score",
            model,
            write(tmp_path / "a.txt", ["The old ferry comes.", "A boat."]),
            "--by",
            "word",
        )
    )
    expected = {row["word"]: float(row["surprisal"]) for row in whole}
    rows = [
        "item,at,w,reader",
        "b,1,boat.,x",
        "a,2,comes.,x",
        "a,0,The,x",
        "b,0,A,x",
        "a,1,old ferry,x",
        "a,0,The,y",
    ]
    expected["old ferry"] = expected["old"] + expected["ferry"]
    by_word = tsv(
        cli("score", model, write(tmp_path / "b.csv", rows), *WORDS, "--order-field", "at")
    )
    assert [",".join(list(row.values())[-4:]) for row in by_word] == rows[1:]
    targets = write(tmp_path / "c.csv", ["before,w,after", "The,old ferry,comes.", ",A,boat."])
    by_target = tsv(
        cli(
            "score",
            model,
            targets,
            "--word-field",
            "w",
            "--context-field",
            "before",
            "--after-field",
            "after",
        )
    )
    for row in by_word + by_target:
        assert float(row["surprisal"]) == pytest.approx(expected[row["w"]], abs=1e-5)


@pytest.mark.parametrize(
    ("rows", "flags", "cause"),
    [
        (
            ["a,1,The", "a,3,comes."],
            ["--order-field", "at"],
            "t.csv:3: item 'a' has no word at position 2",
        ),
        (
            ["a,1,The", "a,2,ferry", "b,2,boat"],
            ["--order-field", "at"],
            "item 'b' has no word at position 1",
        ),
        (
            ["a,1,The", "a,1,A"],
            ["--order-field", "at"],
            "t.csv:3: item 'a' has both 'The' and 'A' at position 1",
        ),
        (
            ["a,1.5,The"],
            ["--order-field", "at"],
            "t.csv:2: the column 'at' holds '1.5', which is not a whole number",
        ),
        (["a,1,The", "a,2,ferry", "a,1,The", "a,2,ferry"], [], "--order-field"),
        (["a,1,The", "a,1,The", "a,2,ferry", "a,2,ferry"], [], "--order-field"),
        (["a,1,Go.", "a,1,Go."], [], "--order-field"),
        (["a,1,The", "b,1,A", "a,2,ferry"], [], "--order-field"),
        (["a,1,"], [], "t.csv:2: item 'a' has a row in which the column 'w' is empty"),
        (["a,1,The"], ["--by", "item"], "implies --by word"),
        (["a,1,The"], ["--context-field", "at"], "give --word-field with"),
        ([], [], "empty"),
    ],
)
def test_a_table_that_would_be_misread_is_refused(cli, model, tmp_path, rows, flags, cause):
    outcome = cli("score", model, write(tmp_path / "t.csv", ["item,at,w", *rows]), *WORDS, *flags)
    assert (outcome.status, outcome.out, cause in outcome.err) == (2, "", True), outcome.err


def test_every_column_is_kept_under_a_name_of_its_own(cli, model, tmp_path):
    (row, *_) = tsv(
        cli(
            "score",
            model,
            write(tmp_path / "t.csv", [",rank,input_rank,text", "0,a,b,Go."]),
            "--by",
            "token",
        )
    )
    assert list(row.items())[-3:] == [("column_1", "0"), ("input_rank_2", "a"), ("input_rank", "b")]


@pytest.mark.parametrize(
    ("words", "typed"), [(("a", "b"), "A b c"), (("A", "B"), "a B c"), (("A", "b"), "A b a")]
)
def test_an_arpa_file_is_scored_on_its_own_words_in_its_own_case(cli, tmp_path, words, typed):
    file, items = write(tmp_path / "lm", [ARPA.format(*words)]), write(tmp_path / "items", [typed])
    assert "3 candidates" in cli("train", f"arpa:path={file}", "--out", "saved").out
    for source in (file, f"arpa:path={file}", "saved"):
        rows = tsv(cli("score", source, items, "--by", "token"))
        assert [(round(2 ** -float(r["surprisal"]), 4), r["unknown"]) for r in rows] == [
            (0.5, "0"),
            (0.3, "0"),
            (0.1, "1"),
        ]
    assert cli("fill", file, "___ b", "--top", 1).out.split()[-3].lower() == "a"


def test_a_placeholder_in_capitals_does_not_make_a_file_cased(cli, tmp_path):
    text = write(tmp_path / "text", ["the ferry has N old red seats"] * 2)
    assert (
        cli(
            "train", "kn2", "--corpus", text, "--tokenized", "--keep-case", "--arpa", "m.arpa"
        ).status
        == 0
    )
    assert [row["unknown"] for row in tsv(cli("score", "m.arpa", write(text, ["The ferry"])))] == [
        "0",
        "0",
    ]


def test_a_word_that_the_arpa_file_lacks_is_marked_and_a_cased_file_needs_a_cased_run(
    cli, tmp_path
):
    text = write(tmp_path / "text", ["a b c"] * 2)
    flags = "--corpus", text, "--tokenized", "--out", "saved"
    assert (
        cli("train", f"arpa:path={write(tmp_path / 'lm', [ARPA.format('a', 'b')])}", *flags).status
        == 0
    )
    assert [row["unknown"] for row in tsv(cli("score", "saved", text))] == ["0", "0", "1"] * 2
    outcome = cli("train", f"arpa:path={write(tmp_path / 'lm', [ARPA.format('A', 'b')])}", *flags)
    assert (outcome.status, "give --keep-case" in outcome.err) == (2, True)


def test_notices(cli, model, tmp_path):
    long_line = write(tmp_path / "long", ["boat " * 3000])
    assert "its context restarts every 2,048 tokens" in cli("score", model, long_line).err
    table = write(tmp_path / "t.csv", ["a,b", "No.,Go."])
    outcome = cli("score", model, table, "--text-field", "a", "--text-field", "b")
    assert (tsv(outcome)[0]["word"], "--text-field was given more than once" in outcome.err) == (
        "Go.",
        True,
    )


def test_a_closed_pipe_is_no_failure(model):
    process = start("score", model, CORPORA / "harbour.txt", "--lines")
    process.stdout.readline()
    process.stdout.close()
    assert (process.wait(), "Traceback" in process.stderr.read()) == (0, False)


def test_words_that_the_console_cannot_show_are_escaped(cli, tmp_path):
    assert (
        cli(
            "train", "kn2", "--corpus", write(tmp_path / "text", ["Сова спит."] * 2), "--out", "m"
        ).status
        == 0
    )
    environment = os.environ | ENVIRONMENT | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(
        [sys.executable, "-m", "lmcompare", "fill", "m", "___ ."],
        env=environment,
        capture_output=True,
    )
    assert (done.returncode, rb"\u0441\u043e\u0432\u0430" in done.stdout) == (0, True)

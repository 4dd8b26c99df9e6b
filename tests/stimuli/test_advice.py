"""Each refusal of stimuli that names a flag is followed, and gives the right result."""

import re
import shlex
from itertools import product
from pathlib import Path

import click
import pytest

from lmcompare.cli import program
from lmcompare.training.naming import ModelName
from tests.spreadsheets import bits, refusal, save_unigrams, save_workbook
from tests.support import CORPORA, read_csv, tsv, write

WORDS = "--word-field word --item-field item"
ORDERED = f"{WORDS} --order-field at"
WRAPPED = "w1 w2 w3 w4. The w5 w6 w7#w8 w9 w1 w2 w3. The w4 w5#w6 w7 w8 w9 w1 w2 w3#w4."
TWO_RUNS = "1,,w1,a 1,,w2,a 1,,w3.,a 1,,w1,b 1,,w2,b 1,,w4.,b"


@pytest.fixture
def model(tmp_path):
    return save_unigrams(tmp_path / "uni.arpa")


def require_own_flags(line, name):
    command = program.commands[name]
    own = command.get_params(click.Context(command))
    flags = {flag for option in own for flag in (*option.opts, *option.secondary_opts)}
    assert set(re.findall(r"(?<!\S)--[a-z-]+", line)) <= flags


def followed(cli, model, path, flags, advice):
    """Score as a refusal advises. What follows a ? in `advice` is for the user to supply."""
    line = refusal(cli("score", model, path, *flags.split()))
    require_own_flags(line, "score")
    assert advice.partition("?")[0] in line
    if advice.startswith("--item-field"):
        flags = flags.replace("--item-field item", "")
    return tsv(cli("score", model, path, *flags.split(), *shlex.split(advice.replace("?", " "))))


def items_of(rows):
    read = {}
    for row in rows:
        read.setdefault(row["sentence_id"], {})[int(row["word_id"])] = row["word"]
    return [" ".join(words[at] for at in sorted(words)) for words in read.values()]


@pytest.mark.parametrize(
    ("name", "lines", "advice", "items"),
    [
        ("s.csv", 'text#"w1 <b>w2</b>, w3"', "--drop '<b>' '</b>'", "w1 w2, w3"),
        ("s.csv", "text#w1/w2|w3", "--drop / '|'", "w1 w2 w3"),
        ("s.csv", "text#w1 and/or w2", "--as-typed", "w1 and/or w2"),
        ("s.txt", "w1 ___ w2#w3#w4", "--as-typed", "w1 ___ w2#w3#w4"),
        ("s.txt", "a\tw1 w2#b\tw3", "--text-field?2", "w1 w2#w3"),
        ("s.csv", "line#w1 w2", "--text-field?line", "w1 w2"),
        ("s.jsonl", '{"text": [1], "b": "w1"}', "--text-field?b", "w1"),
        ("s.csv", "id,text#1,w1#2,", "--leave-out text=", "w1"),
        ("s.txt", WRAPPED, "--lines", WRAPPED),
        ("s.txt", WRAPPED, "--no-lines", WRAPPED.replace("#", " ")),
    ],
)
def test_the_advice_on_sentences_works(cli, model, name, lines, advice, items):
    path = write(Path(name), lines.split("#"))
    assert items_of(followed(cli, model, path, "", advice)) == items.split("#")


@pytest.mark.parametrize(
    ("rows", "flags", "advice", "items"),
    [
        ("1,1,w1 1,2,w2 1,Q,yes", ORDERED, "--leave-out at=Q", "w1 w2"),
        ("1,1,w1 1,NA,yes", ORDERED, "--leave-out at=NA", "w1"),
        ("1,1,w1 ,2,w2", WORDS, "--leave-out item=", "w1"),
        ("1,1,w2 2,,w3", "--text-field word --position-field at", "--leave-out at=", "w2"),
        ("1,1,w1 1,1,w2 2,1,w3", ORDERED, "--skip-broken", "w3"),
        ("1,1,w1 1,3,w2 2,1,w3", ORDERED, "--skip-broken", "w3"),
        ("1,1,w1,a 1,1,w2,b", ORDERED, "--item-field item?kind", "w1#w2"),
        ("1,1,w1 1,1,w1", WORDS, "--order-field?at", "w1"),
        ("1,2,w2 1,1,w1 1,3,w3", WORDS, "--order-field at", "w1 w2 w3"),
        ("1,2,w2 1,1,w1 1,3,w3", WORDS, "--in-order", "w2 w1 w3"),
        (TWO_RUNS, WORDS, "--in-order", "w1 w2 w3. w1 w2 w4."),
        (TWO_RUNS, WORDS, "--item-field item kind", "w1 w2 w3.#w1 w2 w4."),
    ],
)
def test_the_advice_on_word_rows_works(cli, model, rows, flags, advice, items):
    path = write(Path("s.csv"), ["item,at,word,kind", *rows.split()])
    assert items_of(followed(cli, model, path, flags, advice)) == items.split("#")


def test_the_advice_on_a_region_mark_works(cli, model):
    path = write(Path("s.csv"), ["text", "w1 / w2", "w3 / w4 / w5"])
    rows = followed(cli, model, path, "--region-mark +", "--region-mark?/")
    expected = [bits(number) for number in range(1, 6)]
    assert [float(row["surprisal"]) for row in rows] == pytest.approx(expected, abs=1e-5)


def test_a_dropped_mark_puts_no_space_into_a_script_that_has_none(cli, model):
    path = write(Path("s.csv"), ["text", "*黒い*犬が*走る"])
    (row,) = followed(cli, model, path, "--by item", "--drop '*'")
    assert row["text"] == "黒い犬が走る"
    write(path, ["text", "黒い 犬が 走る"])
    (row,) = tsv(cli("score", model, path, "--by", "item", "--no-spaces"))
    assert row["text"] == "黒い犬が走る"


def experiment(items=5):
    """The effect of b against a is the same in no two items."""
    rows = []
    for item in range(1, items + 1):
        rows += [f"{item},a,x,w{item},w1", f"{item},b,x,w{item},w{item + 1}"]
    return rows


def verb_effect(cli, model, rows, *flags):
    write(Path("s.csv"), ["item,cond,kind,start,verb", *rows])
    design = "--factors", "cond", "--regions", "start", "verb"
    outcome = cli("effects", "s.csv", "--models", model, *design, *flags)
    if outcome.status:
        require_own_flags(outcome.err, "effects")
        return refusal(outcome)
    effect = read_csv(Path("reports/s/effects.csv"))[-1]
    return pytest.approx(float(effect["value"]), abs=1e-4), int(effect["df"])


FILLERS = [f"f{number},filler,x,w1,w2" for number in range(9)]
EFFECT = sum(bits(verb) - bits(1) for verb in range(2, 7)) / 5, 4


@pytest.mark.parametrize(
    ("strays", "flags", "advice"),
    [
        (["1,rare,x,w1,w9", "2,rare,x,w2,w9"], "", "--leave-out cond=rare"),
        ([*FILLERS, "p,practice,x,w1,w2"], "", "--leave-out cond=filler cond=practice"),
        (["f1,none,filler,w1,w2"], "--group-field kind", ("--leave-out kind=", "filler")),
        ([f"f{number},,filler,w1,w2" for number in range(9)], "", ("--leave-out ", "kind=filler")),
        (["1,,filler,w1,w9"], "", ("--leave-out ", "kind=filler")),
        (["f1,a,filler,,"], "", "--leave-out start="),
    ],
)
def test_the_advice_of_effects_works(cli, model, strays, flags, advice):
    rows = experiment() + strays
    named, value = advice if isinstance(advice, tuple) else (advice, "")
    assert named in verb_effect(cli, model, rows, *flags.split())
    assert verb_effect(cli, model, rows, *flags.split(), *(named + value).split()) == EFFECT


def test_two_texts_under_one_name_are_told_apart_by_the_column_that_the_user_names(cli, model):
    rows = [re.sub(r"^\d(,.,)x", rf"1\g<1>{row[0]}", row) for row in experiment()]
    assert "--item-field" in verb_effect(cli, model, rows)
    assert verb_effect(cli, model, rows, "--item-field", "item", "kind") == EFFECT


def test_identical_rows_and_identical_items_count_once(cli, model):
    lists = [row.replace(",x,", f",{name},") for name in "ABC" for row in experiment()]
    assert verb_effect(cli, model, lists) == EFFECT
    assert verb_effect(cli, model, lists, "--item-field", "item", "kind") == EFFECT
    assert len(read_csv(Path("reports/s/items/effects.csv"))) == len(lists)


def test_a_row_that_is_left_out_still_names_the_merged_cells_below_it(cli, model):
    rows = []
    for item in range(1, 6):
        rows += [f"{item},rare,x,w1,w9", f",a,x,w{item},w1", f",b,x,w{item},w{item + 1}"]
    assert verb_effect(cli, model, rows, "--leave-out", "cond=rare") == EFFECT


def test_leaving_out_what_no_row_has_is_refused(cli, model):
    assert "did you mean 'a'" in verb_effect(cli, model, experiment(), "--leave-out", "cond=aa")
    assert "COLUMN=VALUE" in verb_effect(cli, model, experiment(), "--leave-out", "filler")


def test_pairs_and_tasks_leave_rows_out_and_count_them(cli, model):
    write(Path("p.csv"), ["good,bad,kind", "w2,w1,test", "w1,w2,practice", "w1,w3,practice"])
    outcome = cli(
        "run",
        "--models",
        model,
        "--tasks",
        "pairs:path=p.csv,leave_out=kind=practice",
        "--out",
        "r",
    )
    assert "names: 2, such as 'kind=practice'" in outcome.err + outcome.out
    assert read_csv(Path("r/metrics.csv"))[0]["value"] == "1.0"


def test_a_model_that_lacks_the_critical_words_is_refused_and_pieces_mend_that(cli):
    rows = ["item,grammar,start,verb"]
    for item, verb in enumerate(["glorp", "frump", "snarf"]):
        rows += [f"{item},right,The ferry,{verb}s.", f"{item},wrong,The ferry,{verb}."]
    write(Path("s.csv"), rows)
    command = ["effects", "s.csv", "--factors", "grammar", "--regions", "start", "verb"]
    command += ["--models", "kn2", "--corpus"]
    outcome = cli(*command, CORPORA / "harbour.txt")
    assert outcome.status == 2
    assert re.search("3 of 3 items.*--corpus.*--pieces", outcome.err)
    assert cli(*command, CORPORA / "harbour.txt", "--pieces", 300).status == 0
    verbs = [row.split(",")[-1] for row in rows[1:]]
    corpus = write(Path("own.txt"), [f"Boat {n} {verb}" for n in range(9) for verb in verbs])
    assert cli(*command, corpus).status == 0


def test_the_sample_experiment_suits_a_model_of_the_sample_corpus(cli):
    design = "--factors", "grammar", "distractor", "--regions", "subject", "modifier", "verb", "end"
    model = "--models", "kn2", "--corpus", CORPORA / "harbour.txt"
    assert cli("effects", CORPORA / "agreement.csv", *design, *model).status == 0


def test_ordinary_prose_is_not_taken_for_markup(cli, model):
    article = "On 3/4/2020 we saw 1/2 of it; " + "w1 w2 w3 " * 30 + "and/or see a.org/b."
    assert tsv(cli("score", model, write(Path("s.csv"), ["text", article, "It is 1/2 past."])))
    assert tsv(cli("score", model, write(Path("s.txt"), [article]), "--by", "item"))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--out", "s.csv/o.tsv"], "cannot write"),
        (["--html", "s.csv/o.html"], "cannot write"),
        (["--out", "o.xlsx"], "32,767 characters"),
    ],
)
def test_an_output_that_cannot_be_written_is_found_before_scoring(
    cli, model, monkeypatch, flags, cause
):
    monkeypatch.setattr(ModelName, "opened", lambda _: pytest.fail("a model was opened"))
    write(Path("s.csv"), ["text,note", "w1," + "x" * 40_000])
    assert cause in refusal(cli("score", model, "s.csv", *flags))


def test_every_file_of_the_users_rows_keeps_a_level_such_as_plus_wh(cli, model):
    write(Path("s.csv"), ["text,level,note", "w1,+wh,=A1"])
    assert cli("score", model, "s.csv", "--out", "o.csv").status == 0
    for row in (*read_csv(Path("o.csv")), *tsv(cli("score", model, "s.csv"))):
        assert (row["level"], row["note"]) == ("+wh", "'=A1")


def by_word_effect(cli, model, rows, *flags):
    write(Path("s.csv"), ["item,cond,set,at,word", *rows])
    design = "--factors", "cond", "--word-field", "word"
    outcome = cli("effects", "s.csv", "--models", model, *design, *flags)
    if outcome.status:
        return refusal(outcome)
    return float(read_csv(Path("reports/s/effects.csv"))[0]["value"])


@pytest.mark.parametrize("flags", [["--order-field", "at"], []])
def test_effects_advises_item_columns_that_leave_its_factors_out(cli, model, flags):
    rows = []
    for item, kind, condition in product((1, 2), (3, 4), "ab"):
        words = [f"w{item}", "w9", f"w{kind}", "w1" if condition == "a" else "w2"]
        rows += [f"{item},{condition},{kind},{at},{word}" for at, word in enumerate(words, 1)]
    advice = re.search(r"--item-field item \w+", by_word_effect(cli, model, rows, *flags))[0]
    flags = [*flags, *advice.replace("CONDITION", "set").split()]
    assert by_word_effect(cli, model, rows, *flags) == pytest.approx(bits(2) - bits(1), abs=1e-4)


def test_the_advice_on_a_reference_level_works(cli, model):
    assert "a, b with --reference" in verb_effect(cli, model, experiment(), "--reference", "c")
    assert verb_effect(cli, model, experiment(), "--reference", "b") == (-EFFECT[0], EFFECT[1])


def test_a_factor_between_items_is_analysed_apart_as_advised(cli, model):
    rows = experiment() + [f"1{row.replace(',x,', ',y,')}" for row in experiment()]
    write(Path("s.csv"), ["item,cond,kind,start,verb", *rows])
    command = "effects", "s.csv", "--models", model, "--regions", "start", "verb", "--factors"
    assert re.search("'kind' never varies.*--group-field", refusal(cli(*command, "cond", "kind")))
    assert verb_effect(cli, model, rows, "--group-field", "kind") == EFFECT


def test_a_sentence_with_other_regions_is_left_out_as_advised(cli, model):
    rows = [f"{row[:4]}{row[6:].replace(',', '/')}" for row in experiment()]
    write(Path("s.csv"), ["item,cond,text", *rows, "f,a,w1/w2/w3"])
    command = "effects", "s.csv", "--models", model, "--factors", "cond", "--region-mark", "/"
    assert "--leave-out COLUMN=VALUE" in refusal(cli(*command))
    assert cli(*command, "--leave-out", "item=f").status == 0
    effect = read_csv(Path("reports/s/effects.csv"))[-1]
    assert float(effect["value"]) == pytest.approx(EFFECT[0], abs=1e-4)


def test_the_advice_on_a_sheet_and_on_an_encoding_works(cli, model):
    book = save_workbook(Path("s.xlsx"), {"notes": [["x"]], "items": [["text"], ["w1 w2"]]})
    assert items_of(followed(cli, model, book, "", "--sheet?items")) == ["w1 w2"]
    Path("s.csv").write_bytes("text\nw1 café\n".encode("cp1252"))
    assert items_of(followed(cli, model, "s.csv", "", "--encoding?cp1252")) == ["w1 café"]


def test_the_advice_on_a_column_of_labels_works(cli, model):
    write(Path("p.csv"), ["ok,long,text", "1,0,w2", "0,1,w1"])
    command = "pairs", "p.csv", "--models", model, "--rows", "labelled", "--out", "r"
    line = refusal(cli(*command))
    require_own_flags(line, "pairs")
    assert line.endswith("name it with --good")
    assert cli(*command, "--good", "ok").status == 0
    assert read_csv(Path("r/metrics.csv"))[0]["value"] == "1.0"


def test_a_language_with_no_frequencies_is_scored_without_controls_as_advised(cli, model):
    command = "score", model, write(Path("s.txt"), ["w1 w2"]), "--language", "nn"
    refused = cli(*command, "--columns", "controls")
    assert (refused.status, "leave out --columns controls" in refused.err) == (2, True)
    assert items_of(tsv(cli(*command))) == ["w1 w2"]


@pytest.mark.parametrize("word", ["(a|an)", "rc;1;The"])
def test_a_refusal_quotes_the_marked_word_and_claims_no_meaning(cli, model, word):
    line = refusal(cli("score", model, write(Path("s.txt"), [f"{word} w1"])))
    assert f"as in {word!r}" in line
    assert "region" not in line


def test_a_final_eos_is_dropped_from_a_region_in_any_case(cli, model):
    write(Path("s.csv"), ["a,b", "w1,w2 <eos>", "w1,w3<EOS>"])
    rows = tsv(cli("score", model, "s.csv", "--regions", "a", "b"))
    assert [row["text"] for row in rows] == ["w1", "w2", "w1", "w3"]


def test_hidden_rows_are_counted_and_an_error_of_the_old_format_is_refused(cli, model):
    command = "score", model, Path(__file__).parents[1] / "files" / "items.xls"
    assert "items.xls:3: a spreadsheet's formula left #REF!" in refusal(cli(*command))
    assert "2 items, with 1 hidden row" in cli(*command, "--leave-out", "text=#REF!").err


def test_leaving_rows_out_takes_no_word_from_its_item(cli, model):
    lines = ["item,word,kind", "1,w1,text", "1,w2,question", "1,w3,text", "2,w4,text"]
    path = write(Path("s.csv"), [*lines, "2,w5,question"])
    flags = f"{WORDS} --leave-out kind=question"
    assert "s.csv:3" in refusal(cli("score", model, path, *flags.split()))
    assert items_of(followed(cli, model, path, flags, "--in-order")) == ["w1 w3", "w4"]


@pytest.mark.parametrize(("name", "gap"), [("s.csv", ","), ("s.csv", ";"), ("s.txt", " ")])
def test_bare_quotation_marks_swallow_no_rows(cli, model, name, gap):
    rows = ["item word rt", "1 w1 300", '1 "w2 200', "1 w3 220", '1 w4" 250', "2 w5 100"]
    path = write(Path(name), [row.replace(" ", gap) for row in rows])
    line = refusal(cli("score", model, path, *WORDS.split()))
    assert f"{name}:3: a quotation mark" in line


def test_a_region_whose_versions_are_all_unknown_gives_no_effect(cli, model):
    rows = [f"{item},a,x,w1,zoom{item}s" for item in range(1, 6)]
    rows += [f"{item},b,x,w2,zoom{item}" for item in range(1, 6)]
    assert "differ only in words that" in verb_effect(cli, model, rows)

"""The methods name every step that changes a number, and cite what their references hold."""

import ast
import re
import shutil
import subprocess
from dataclasses import fields
from functools import cache

import pandas as pd
import pytest

import lmcompare
from lmcompare.experiment.settings import Experiment
from lmcompare.models import registry as models
from lmcompare.models.abilities import Usage
from lmcompare.models.settings import settings_schema
from lmcompare.report import files
from lmcompare.report.methods import bibliography, methods_of
from lmcompare.results.finished_run import Results
from lmcompare.results.layout import ModelRecord
from lmcompare.tasks import registry as tasks
from tests.support import CORPORA, ROOT, loaded

HARBOUR = CORPORA / "harbour.txt"
ISLAND = CORPORA / "island.txt"
CITATION = r"(?<=[(;]) ?((?:de )?[A-Z]\w+(?: et al\.| and \w+)?,? (?:\d{4}|n\.d\.))(?=[;)])"

# A setting must be listed here, or have a case below in which the methods say what it did.
SAYS_WHERE_THE_DATA_ARE = {
    *("path", "encoding", "sheet", "text_field", "word_field", "item_field", "order_field"),
    *("in_order", "region_mark", "region_field", "good", "bad", "group", "rows"),
}
MOVES_NO_NUMBER = {"label", "baseline", "contrasts", "memory_gb", "model_cache_gb"}
DEPENDS_ON_THE_MODELS = {"raw"}
IS_NOT_THE_USERS = {"tokenizer_version"}

SAMPLE = pd.read_csv(CORPORA / "reading-times.csv").assign(age=lambda table: table.index % 7)
AGREEMENT = pd.read_csv(CORPORA / "agreement.csv")
REGIONS = ["subject", "modifier", "verb", "end"]
SENTENCES = AGREEMENT.assign(
    text=AGREEMENT[REGIONS].agg(" ".join, axis="columns"),
    before="It was late.",
    place=2,
    half=AGREEMENT["item"] % 2,
    rating=AGREEMENT.index % 5,
)
PAIRS = pd.read_csv(CORPORA / "pairs.csv").assign(before="It was late.")
BY_WORD = {"word_field": "word", "item_field": "item", "order_field": "position"}
TASKS = {
    "slots": {},
    "left-to-right": {},
    "perplexity": {"path": ISLAND},
    "pairs": {"path": PAIRS},
    "suites": {"path": CORPORA / "suite.json"},
    "effects": {"path": SENTENCES, "factors": ["grammar", "distractor"]},
    "human": {"path": SAMPLE, "measures": "made_up_rt", **BY_WORD},
}
RATINGS = {"path": SENTENCES, "measures": "rating", "word_field": None, "order_field": None}
TARGETS = RATINGS | {"word_field": "verb", "context_field": "subject"}
#: By setting: a value, what the methods then say, and any other settings that it needs.
TASK_CASES = {
    "text": (ISLAND, "of island.txt"),
    "drop": ("/", "only divided words (/)"),
    "as_typed": (True, "markup"),
    "sample": (2, "the first 2."),
    "per": ("word", "mean surprisal per word"),
    "context": ("before", "context (before)"),
    "context_field": ("before", "context (before)"),
    "one_sentence": (True, "single sentence"),
    "no_spaces": (True, "no spaces"),
    "skip_broken": (True, "lacked a word"),
    "leave_out": ("item=1", "rows with item=1"),
    "position_field": ("place", "one target word"),
    "regions": (REGIONS, "(subject, modifier, verb and end)"),
    "factors": (["distractor", "grammar"], "varied distractor (plural or singular) and grammar"),
    "reference": (["ungrammatical", "singular"], "grammar (ungrammatical or grammatical)"),
    "group_field": ("half", "Each half (1 and 0) was analysed separately"),
    "measures": ("made_up_cloze", "surprisal to made_up_cloze"),
    "zeros": ("missing", "0 counted as missing"),
    "range": ([100, 900], "below 100 or above 900"),
    "log": (True, "logarithms"),
    "exclude": ("last", "last word"),
    "spillover": (1, "previous word"),
    "controls": ("age", "mark and age"),
    "only_controls": ("length", "on length in characters, with"),
    "after_field": ("end", "text after each target", TARGETS),
    ("pairs", "leave_out"): ("group=agreement", "rows with group=agreement"),
    ("human", "context_field"): ("before", "context (before)", RATINGS),
    ("human", "position_field"): ("place", "one target word", RATINGS),
}
OWN_FILES = {"corpus": [], "train": HARBOUR, "test": ISLAND}
TEXTS = HARBOUR.read_text(encoding="utf-8").split("\n\n")
RUN_CASES = {
    "corpus": ("clauses", "relative-clause language"),
    "texts": (TEXTS, "came from texts", {"corpus": []}),
    "train": (CORPORA / "island.csv", "came from island.csv", OWN_FILES | {"test": HARBOUR}),
    "dev": (CORPORA / "stimuli.csv", "development came from stimuli.csv", OWN_FILES),
    "test": (CORPORA / "stimuli.csv", "testing came from stimuli.csv", OWN_FILES),
    "tokenized": (True, "already divided"),
    "keep_case": (True, "kept their capitals"),
    "language": ("de", "code 'de'"),
    "lines": (True, "at line breaks"),
    "keep_repeats": (True, "kept even if"),
    "vocab_size": ("twice", "at least twice"),
    "vocab": (ISLAND, "the words of island.txt"),
    "pieces": (400, "400 subword pieces"),
    "test_sentences": (10, "random sample"),
    "shuffle_test": (True, "random order"),
    "evaluate_on": ("dev", "stood in"),
    "seed": (3, "seed 3"),
    "seeds": ([4], "seed 4"),
    "sizes": ([10, 20], "10 and 20 sentences"),
    "models": (["gt2"], "Good-Turing"),
    "tasks": ("left-to-right", "Witten and Bell"),
    "modes": (["frozen", "online"], "also tested sp online", {"models": ["sp"]}),
}


def task_settings():
    unsaid = SAYS_WHERE_THE_DATA_ARE | MOVES_NO_NUMBER | DEPENDS_ON_THE_MODELS
    for name in TASKS:
        for setting in fields(tasks.find(name)):
            if setting.init and setting.name not in unsaid:
                yield name, setting.name


def task_methods(name, **settings):
    given = {key: value for key, value in (TASKS[name] | settings).items() if value is not None}
    return " ".join(loaded({"name": name, **given}, keep_repeats=True).methods())


@pytest.mark.parametrize(("name", "setting"), list(task_settings()))
def test_each_setting_of_a_task_is_put_in_words(name, setting):
    value, words, *needs = TASK_CASES.get((name, setting)) or TASK_CASES[setting]
    others = needs[0] if needs else {}
    assert words not in task_methods(name, **others)
    assert words in task_methods(name, **others | {setting: value})


def test_the_tasks_of_public_data_have_no_further_settings():
    known = {setting.name for name in TASKS for setting in fields(tasks.find(name))}
    for name in tasks.BUILT_IN:
        assert {setting.name for setting in fields(tasks.find(name)) if setting.init} <= known


def test_items_that_were_dropped_are_counted():
    assert "dropped" not in task_methods("effects")
    methods = task_methods("effects", path=SENTENCES[1:])
    assert "7 items in 4 conditions" in methods
    assert "We dropped 1 item as incomplete" in methods
    trained_on = HARBOUR.read_text(encoding="utf-8").partition(".")[0] + "."
    pairs = pd.concat([PAIRS, pd.DataFrame([{"good": trained_on, "bad": "No.", "group": "x"}])])
    assert "removed 1 pair that" in " ".join(loaded({"name": "pairs", "path": pairs}).methods())


@pytest.fixture
def run(tmp_path_factory, monkeypatch):
    """Runs an experiment, without drawing its page."""
    monkeypatch.setattr(files, "report_page", lambda *_: {})

    def results(**settings):
        folder = tmp_path_factory.mktemp("methods")
        usual = {"models": ["kn2"], "corpus": HARBOUR, "sizes": 20, "modes": "frozen"}
        given = {key: value for key, value in (usual | settings).items() if value != []}
        lmcompare.evaluate(**given, out=folder, jobs=1, quiet=True)
        return Results(folder, short_names=True)

    return results


USUAL_METHODS = {}


@pytest.mark.parametrize(
    "setting",
    sorted(
        set(Experiment.model_fields) - SAYS_WHERE_THE_DATA_ARE - MOVES_NO_NUMBER - IS_NOT_THE_USERS
    ),
)
def test_each_setting_of_a_run_is_put_in_words(run, setting):
    value, words, *needs = RUN_CASES[setting]
    others = needs[0] if needs else {}
    if str(others) not in USUAL_METHODS:
        USUAL_METHODS[str(others)] = methods_of(run(**others | _apart(setting))).markdown()
    assert words not in USUAL_METHODS[str(others)]
    assert words in methods_of(run(**others | {setting: value})).markdown()


def _apart(setting):
    """Give a run that lacks this setting a text all the same."""
    return {"texts": {"corpus": HARBOUR}, "train": {"train": ISLAND}}.get(setting, {})


def test_a_text_that_was_split_within_its_documents_says_so(run):
    said = "different passages of the same documents"
    assert said in methods_of(run()).markdown()
    assert said not in methods_of(run(**OWN_FILES)).markdown()


@pytest.mark.parametrize(("scoring", "unused"), [("words", []), ("documents", ["boundary"])])
def test_the_boundary_setting_is_listed_only_where_it_applies(scoring, unused):
    pytest.importorskip("transformers")
    family, _ = models.find("causal-lm")
    assert family.unused_settings(Usage({}, {}, {scoring: ["task"]})) == unused


def test_how_items_are_tokenised_is_said_of_our_own_models(run):
    usual = f"pairs:path={CORPORA / 'pairs.csv'}"
    results = run(tasks=[usual, f"{usual},raw=true", f"{usual},raw=false"])
    paragraphs = methods_of(results).paragraphs
    said = [re.findall("For kn2, the items were (.*?)[.]", one) for one in paragraphs]
    assert said[2:] == [[], ["tokenised as prose"], ["tokenised at spaces alone"]]


def test_each_setting_of_a_model_is_in_the_table(run):
    results = run()
    results.record.experiment["seeds"] = [0]
    results.record.tasks["slots"].scoring = "words"  # on which every setting bears
    for name in models.BUILT_IN:
        family, fixed = models.find(name)
        open_settings = set(settings_schema(family).model_fields) - set(fixed)
        settings = {setting: f"its {setting}" for setting in open_settings}
        results.record.models["kn2"] = ModelRecord(
            name=name, settings=settings, caveat="", sweep=None
        )
        methods = methods_of(results)
        ((_, _, said, _),) = methods.models.rows
        for setting, value in (settings | fixed).items():
            assert setting == "two_sided" or f"{setting} = {value}" in said
        is_two_sided = bool((settings | fixed).get("two_sided"))
        assert ("The two-sided n-gram" in methods.markdown()) == is_two_sided


def test_models_share_a_sentence_and_just_what_is_cited_is_in_the_references(run):
    odd = "_a $x$ {s}<b>&"
    folder = run(models=["kn1", "kn2", "kn2-both", {"name": "gt2", "label": odd}]).folder
    methods = (folder / "methods.md").read_text(encoding="utf-8")
    heading, *paragraphs, table = methods.split("\n\n")
    assert (heading, len(paragraphs), len(table.splitlines())) == ("# Methods", 3, 6)
    assert "models kn1, kn2 and kn2-both had interpolated modified Kneser-Ney" in methods
    assert r"In \_a \$x\$ {s}\<b\>\&, n-gram counts" in methods
    assert "bootstrap" in methods
    cited = [one.split()[0].lower() + one[-4:] for one in re.findall(CITATION, methods)]
    keys = re.findall(r"@\w+\{(\w+),", (folder / "references.bib").read_text(encoding="utf-8"))
    assert sorted(cited) == keys == ["chen1998", "efron1979", "katz1987", "kneser1995"]


@cache
def source_strings():
    """Every string of the source, but for docstrings."""
    strings = []
    for path in (ROOT / "lmcompare").rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        constants = [node for node in nodes if isinstance(node, ast.Constant)]
        strings += [str(node.value) for node in constants if node not in docstrings]
    return "\n".join(strings)


def test_the_library_has_just_the_works_that_can_be_cited():
    assert set(re.findall(CITATION, source_strings())) <= set(bibliography())
    assert [work for work in bibliography() if work not in source_strings()] == []


@pytest.mark.parametrize(
    ("name", "work"),
    [
        ("openai-community/gpt2-xl", "Radford et al. 2019"),
        ("distilbert/distilgpt2", "Sanh et al. 2019"),
        ("someone/gpt2", ""),
    ],
)
def test_a_pretrained_model_is_cited_by_its_id(name, work):
    family, _ = models.find("causal-lm")
    assert family.paper(Usage({"name": name}, {}, {})) == work


@pytest.mark.skipif(not shutil.which("bibtex"), reason="it needs BibTeX")
def test_bibtex_reads_every_entry_with_no_warning(tmp_path):
    (tmp_path / "all.bib").write_text("\n".join(bibliography().values()), encoding="utf-8")
    (tmp_path / "paper.aux").write_text(
        "\\citation{*}\n\\bibdata{all}\n\\bibstyle{plain}\n", encoding="utf-8"
    )
    log = subprocess.check_output(["bibtex", "paper"], cwd=tmp_path, encoding="utf-8")
    assert "Warning" not in log
    listed = (tmp_path / "paper.bbl").read_text(encoding="utf-8")
    assert listed.count("\\bibitem") == len(bibliography())


@pytest.mark.parametrize(
    ("folder", "words"),
    [
        ("v1/run", "Each test token is hidden in turn."),
        ("v2/run", "12 pairs in 4 paradigms."),
        ("v3/run", "a jackknife over the sentences"),
    ],
)
def test_a_run_of_an_earlier_release_gets_methods(folder, words):
    methods = methods_of(Results(ROOT / "tests/stored" / folder, short_names=True))
    assert words in methods.markdown()
    assert "Kneser-Ney smoothing" in methods.markdown()
    assert "kneser1995" in methods.bibtex

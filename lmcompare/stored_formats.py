"""Every kind of file that a release stores, and how each version migrates.

A migration changes a file's header and arrays in place, as they are read. It uses no other part of
the program, so that it goes on meaning the same however those parts change.
"""

import re

import numpy as np

from lmcompare.storage import Arrays, Format, Header

# Results

_SLOTS_DESCRIPTION = (
    "Each test token is hidden in turn. Slot perplexity is the number of equally likely words that "
    "would leave a model as unsure, so lower is better. It is not the left-to-right perplexity of "
    "most papers. A frozen model is fixed; an online one scores each sentence and then learns "
    "from it."
)
_RATIO = {"better": "lower", "scale": "ratio"}
_SLOT_METRICS: list[Header] = [
    {"name": "perplexity", "title": "Slot perplexity", **_RATIO},
    {"name": "perplexity_no_oov", "title": "Without <unk>", **_RATIO},
    {"name": "top1", "title": "Top-1"},
    {"name": "top10", "title": "Top-10"},
    {"name": "chain_perplexity", "title": "Left-to-right perplexity", **_RATIO, "in_table": False},
]
# Versions before 4 did not store a task's kind, but each kind had its own aim.
_KINDS = {
    "predicts hidden words": "slots",
    "predicts the next word": "left-to-right",
    "tells the pairs apart": "pairs",
    "meets the predictions": "suites",
    "predicts people": "human",
}
# Version 3 stored the first item only within sentences.
_FIRST_ITEM = r" The first, as (.+?) sees? it: "
_NARROW_INTERVALS = (
    "an earlier release stored these intervals, which are too narrow where the items are few. The "
    "paired differences are made anew from the stored scores. Run it again for new intervals."
)
_RETIRED_TESTS = (
    "an earlier release stored these values and intervals. Today's tests cannot be made from what "
    "it stored, so there is no verdict, and differences have no p. Run it again to get them."
)


def _results_1_to_2(run: Header, _: Arrays) -> None:
    """Version 1 had only the slots, with a key for each figure, and no totals."""
    data = run["data"]
    test = data["splits"]["test"]
    tokens = f"{test['tokens']:,} test tokens ({test['unk_rate']:.1%} <unk>)"
    summary = f"{tokens}, {data['candidates']:,} candidates"
    slots = {
        "aim": "predicts hidden words",
        "description": _SLOTS_DESCRIPTION,
        "summary": summary,
        "signature": None,
        "metrics": [dict(metric) for metric in _SLOT_METRICS],
        "passages": data["passages"],
        "independent": data["passages"],
        "test_text": run["test_text"],
        "is_home": True,
    }
    run["tasks"] = {"slots": slots}
    run["totals"] = None
    for row in run["results"]:
        row["task"] = "slots"
        row["figures"] = _slot_figures(row, test["sentences"])
        row["warnings"] = [note for note in row["notes"] if note.startswith("Warning")]
        row["notes"] = [note for note in row["notes"] if note not in row["warnings"]]


def _slot_figures(row: Header, sentences: int) -> list[Header]:
    items = {
        "perplexity_no_oov": row["slots"] - row["oov_slots"],
        "chain_perplexity": row["slots"] + sentences,
    }
    figures = []
    for metric in _SLOT_METRICS:
        name = metric["name"]
        if row[name] is not None:
            figure = {"group": "", "metric": name, "items": items.get(name, row["slots"])}
            interval = {"low": row.get(f"{name}_low"), "high": row.get(f"{name}_high")}
            figures.append({**figure, "value": row[name], **interval})
    return figures


def _results_2_to_3(run: Header, _: Arrays) -> None:
    """Version 2 bootstrapped every task, and left its plots and the models' case to be guessed."""
    for label, task in run["tasks"].items():
        kind = _KINDS.get(task["aim"])
        task["plots"] = ["fit"] if kind == "human" else ["categories"]
        if kind in ("pairs", "suites", "human"):
            task["bootstrapped_as"] = kind
        if kind in ("pairs", "suites"):
            run["notes"].append(f"{label}: {_NARROW_INTERVALS}")
            for metric in task["metrics"]:
                metric["method"] = "exact"
        if kind == "left-to-right":
            _mark_case(run, label)


def _mark_case(run: Header, label: str) -> None:
    for metric in run["tasks"][label]["metrics"]:
        metric["depends_on_case"] = metric["name"] in ("word_perplexity", "bits_per_byte")
    for row in run["results"]:
        if row["task"] == label:
            is_pretrained = run["models"][row["model"]]["name"] == "causal-lm"
            row["folds_case"] = not (is_pretrained or run["experiment"]["keep_case"])


def _results_3_to_4(run: Header, _: Arrays) -> None:
    """Version 3 stored no task's kind, and tested the fit to people by a method that is gone."""
    for label, task in run["tasks"].items():
        kind = "effects" if "regions" in task["plots"] else _KINDS.get(task["aim"], "")
        has_own_text = "text" in task.get("settings", {})
        task["kind"] = kind
        if kind in ("slots", "pairs", "suites"):
            task["scoring"] = "slots" if kind == "slots" else "uncorrected words"
        task["is_on_test_split"] = kind in ("slots", "left-to-right") and not has_own_text
        task["is_main_slots"] = task.pop("is_home", False)
        parts = re.split(_FIRST_ITEM, task.pop("introduction", ""))[1:]
        task["first_item"] = dict(zip(parts[::2], parts[1::2], strict=True))
        if kind == "human":
            _retire_tests(run, label)
    for model in run["models"].values():
        model["came_trained"] = model.pop("ready", False)


def _retire_tests(run: Header, label: str) -> None:
    for metric in run["tasks"][label]["metrics"]:
        metric["method"] = "retired"
    run["notes"].append(f"{label}: {_RETIRED_TESTS}")


RESULTS = Format(
    "lmcompare results", 4, {1: _results_1_to_2, 2: _results_2_to_3, 3: _results_3_to_4}
)


# Pinned results


def _pinned_1_to_2(pinned: Header, _: Arrays) -> None:
    """Version 1 had only the slots."""
    pinned["tasks"] = {}
    for pin in pinned.get("results", []):
        pin |= {"task": "slots", "group": ""}


PINNED = Format("lmcompare baseline", 2, {1: _pinned_1_to_2})


# The marker of a run's folder


def _folder_1_to_2(marker: Header, _: Arrays) -> None:
    """Version 1 had hashes of the files that were written, and of the paths that were read."""
    marker["written"] = list(marker["written"])


FOLDER = Format("lmcompare folder", 2, {1: _folder_1_to_2})


# What a run keeps in jobs/


def _scores_1_to_2(scores: Header, _: Arrays) -> None:
    """Version 1 had only each slot's scores."""
    scores["facts"] |= {"warnings": [], "unknown_share": None}


def _scores_2_to_3(scores: Header, _: Arrays) -> None:
    """For the tasks that read items, version 2 has statistics where version 3 has word scores."""
    scores["facts"]["folds_case"] = False


def _test_text_1_to_2(text: Header, _: Arrays) -> None:
    """Version 1 did not keep the sentences as typed."""
    text["typed"] = None


def _totals_1_to_2(totals: Header, _: Arrays) -> None:
    """Version 1 has only resampled figures. Its run's `bootstrapped_as` says where that matters."""


SCORES = Format("lmcompare scores", 3, {1: _scores_1_to_2, 2: _scores_2_to_3})
TEST_TEXT = Format("lmcompare test text", 2, {1: _test_text_1_to_2})
TOTALS = Format("lmcompare totals", 2, {1: _totals_1_to_2})


# Saved models


def _model_1_to_2(saved: Header, arrays: Arrays) -> None:
    """Version 1 recorded neither its tokeniser's version nor what it was trained on."""
    saved["preprocessing"].setdefault("version", 1)
    saved["training"] = {"sentences": 0, "tokens": 0}
    arrays["training/unseen"] = np.zeros(0, int)
    for folder, model in _models_in(saved["model"], ""):
        if model["spec"]["name"] == "arpa":
            model["values"]["file_warnings_"] = []
        if f"{folder}log_share_" in arrays:
            # `masked-lm` kept each candidate's share of its group of pieces. Group 0 held <unk>.
            log_shares = arrays.pop(f"{folder}log_share_")
            groups = arrays.pop(f"{folder}group_")
            arrays[f"{folder}weights_"] = np.exp(log_shares)
            in_first_group = int((groups == 0).sum())
            model["values"]["n_several_pieces_"] = in_first_group - 1


def _model_2_to_3(saved: Header, _: Arrays) -> None:
    """Version 2 remembered only a sample of its sentences, and saved paths as they were typed."""
    saved["training"]["remembers"] = "a sample of ids"
    for _folder, model in _models_in(saved["model"], ""):
        model["relative"] = []


def _models_in(model: Header, folder: str) -> list[tuple[str, Header]]:
    """Return a model and all of its members, each with the folder of its arrays."""
    found = [(folder, model)]
    for number, member in enumerate(model["members"]):
        found += _models_in(member, f"{folder}{number}/")
    return found


MODEL = Format("lmcompare model", 3, {1: _model_1_to_2, 2: _model_2_to_3})

"""Reading a run from before there were tasks, when results.json had only the slots and no resampled figures."""

from dataclasses import replace
from typing import Any

import numpy as np

from lmcompare.evaluation.evaluator import SlotScores
from lmcompare.evaluation.methods import measure
from lmcompare.evaluation.metrics import WHOLE
from lmcompare.evaluation.statistics import Bootstrap
from lmcompare.tasks.contract import Scores
from lmcompare.tasks.running_text import text_items, text_summary
from lmcompare.tasks.slots import Slots, slot_statistics
from lmcompare.text.encoded import Text


def migrated(content: dict[str, Any]) -> dict[str, Any]:
    data, test, task = content["data"], content["data"]["splits"]["test"], Slots()
    slots = {
        "aim": task.aim,
        "description": task.description(),
        "summary": text_summary(test["tokens"], test["unk_rate"], data["candidates"]),
        "signature": None,
        "metrics": [replace(metric, compute=None) for metric in task.metrics()],
        "passages": data["passages"],
        "independent": data["passages"],
        "test_text": content["test_text"],
        "is_home": True,
    }
    rows = [_row(row, test["sentences"]) for row in content["results"]]
    return content | {"tasks": {"slots": slots}, "results": rows, "totals": None}


def _row(row: dict[str, Any], sentences: int) -> dict[str, Any]:
    items = {"perplexity_no_oov": row["slots"] - row["oov_slots"], "chain_perplexity": row["slots"] + sentences}
    figures = [
        {
            "group": WHOLE,
            "metric": metric.name,
            "items": items.get(metric.name, row["slots"]),
            "value": row[metric.name],
            "low": row.get(f"{metric.name}_low"),
            "high": row.get(f"{metric.name}_high"),
        }
        for metric in Slots().metrics()
        if row[metric.name] is not None
    ]
    warnings = [note for note in row["notes"] if note.startswith("Warning")]
    notes = [note for note in row["notes"] if note not in warnings]
    return row | {"task": "slots", "figures": figures, "notes": notes, "warnings": warnings}


def resampled(text: Text, scores: Scores, metric: str, bootstrap: Bootstrap) -> np.ndarray | None:
    statistics = slot_statistics(text, SlotScores(*(scores.details[name] for name in SlotScores._fields)))
    measured = measure(Slots().metrics(), text_items(text).layout, statistics, bootstrap)
    return next((figure.values for figure in measured if figure.metric == metric), None)

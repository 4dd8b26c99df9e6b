"""The whole study: the network trained under four conditions, over several seeds."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from tqdm import tqdm

from lmcompare.corpus import clause_language
from lmcompare.errors import InputError
from lmcompare.experiment.scheduling import Resources
from lmcompare.experiment.settings import load_experiment
from lmcompare.models.clauses.model import Clauses, sentences_in
from lmcompare.report.page import Block, Notice
from lmcompare.results.folder import claim_folder
from lmcompare.studies.claims import OUTPUTS, Claim, write_study
from lmcompare.studies.clauses.findings import (
    DEPARTURES,
    NEW_SENTENCES,
    NEW_TEMPLATES,
    PAPER,
    Findings,
)
from lmcompare.studies.clauses.measures import measure

# With the paper's settings about one seed in ten falls far behind, so its mean needs many.
_SEEDS = {PAPER: 20, DEPARTURES: 5, NEW_SENTENCES: 5, NEW_TEMPLATES: 5}
_QUICK_SEEDS = 2
_QUICK_EPOCHS = (20, 5, 5)
_HELD_OUT_TEMPLATES = (16, 17)


def _trial(model: Clauses, condition: str) -> tuple[pd.DataFrame, np.ndarray]:
    train = test = list(clause_language.sentences())
    if condition == DEPARTURES:
        model = replace(model, lexicon_rate=0.1, end_input=True, clean_up=True)
    elif condition == NEW_TEMPLATES:
        test = [sentence for sentence in train if sentence.template in _HELD_OUT_TEMPLATES]
    elif condition == NEW_SENTENCES:
        held_out = clause_language.split_within_templates(
            clause_language.clause_text(), model.seed
        ).test
        assert held_out is not None
        test = sentences_in(held_out, "clauses")
    network = model.train_network(
        train if test is train else [sentence for sentence in train if sentence not in test]
    )
    return measure(network, test).assign(condition=condition, seed=model.seed), network.lexicon


def replicate_clauses(
    flags: Mapping[str, Any], quick: bool, folder: Path, resources: Resources
) -> list[Claim]:
    unusable = [
        name
        for name, value in flags.items()
        if name != "seed" and (name, value) != ("corpus", ("clauses",))
    ]
    if resources.scheduler:
        unusable.append("scheduler")
    if unusable:
        flag = unusable[0].replace("_", "-")
        raise InputError(
            f"--{flag} does not apply: the clauses study runs on this machine, on its own language"
        )
    first = load_experiment(None, flags).seed
    seeds = dict.fromkeys(_SEEDS, _QUICK_SEEDS) if quick else _SEEDS
    model = Clauses(epochs=_QUICK_EPOCHS) if quick else Clauses()
    trials = [
        (condition, (first + step) % 2**32)
        for condition, count in seeds.items()
        for step in range(count)
    ]
    with claim_folder(folder, OUTPUTS) as claimed:
        # Threads will do: the compiled training releases the interpreter.
        pool = Parallel(resources.jobs or -1, prefer="threads", return_as="generator")
        finishing = pool(
            delayed(_trial)(replace(model, seed=seed), condition) for condition, seed in trials
        )
        counts, lexicons = zip(
            *tqdm(finishing, "Training", len(trials), leave=False, disable=resources.quiet or None),
            strict=True,
        )
        findings = Findings(pd.concat(counts), lexicons[: seeds[PAPER]])
        parts = [
            findings.paraphrases(),
            findings.modules(),
            findings.embedding(),
            findings.lexicon(),
        ]
        claims = [claim for part in parts for claim in part.claims]
        caveats: list[Block] = [
            f"Means and Student's 95% intervals after {sum(model.epochs)} epochs, over {seeds[PAPER]} seeds for the "
            f"paper's own test and {seeds[DEPARTURES]} for the others, counted from {first}. "
            "The language's verb restrictions are deduced from the paper's examples and counts. The handling of "
            "punctuation, the initial weights and the shuffling are inferred, as the paper leaves them open.",
        ]
        if quick:
            caveats.append(
                Notice("This is a quick run, with too little training to judge the paper by.")
            )
        write_study(
            claimed,
            "Replicating Miikkulainen (1990)",
            caveats,
            claims,
            [part.section for part in parts],
        )
    return claims

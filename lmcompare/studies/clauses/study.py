"""The clauses study, which trains the network under four conditions, over several seeds."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from lmcompare.corpus import clause_language
from lmcompare.corpus.clause_language import ClauseSentence
from lmcompare.errors import InputError
from lmcompare.experiment.scheduling import Resources
from lmcompare.experiment.settings import load_experiment
from lmcompare.models.clauses.model import Clauses, sentences_in
from lmcompare.numerics.threads import in_order, using_threads
from lmcompare.report.page import Block, Notice
from lmcompare.studies.claims import Claim, claims_of, study_files, study_folder
from lmcompare.studies.clauses import findings
from lmcompare.studies.clauses.findings import DEPARTURES, NEW_SENTENCES, NEW_TEMPLATES, PAPER
from lmcompare.studies.clauses.measures import measure

# With the paper's settings about one seed in ten falls far behind, so its mean needs many.
_SEEDS = {PAPER: 20, DEPARTURES: 5, NEW_SENTENCES: 5, NEW_TEMPLATES: 5}
_QUICK_SEEDS = 2
_QUICK_EPOCHS = (20, 5, 5)
_HELD_OUT_TEMPLATES = (16, 17)


def replicate_clauses(
    flags: Mapping[str, Any], quick: bool, folder: Path, resources: Resources
) -> list[Claim]:
    _refuse_unusable(flags, resources)
    first_seed = load_experiment(None, flags).seed
    seeds = dict.fromkeys(_SEEDS, _QUICK_SEEDS) if quick else _SEEDS
    model = Clauses(epochs=_QUICK_EPOCHS) if quick else Clauses()
    out = study_folder(folder)
    out.require_safe()
    with out.locked():
        trials = _run_trials(model, seeds, first_seed, resources)
        counts = pd.concat([own for own, _ in trials])
        lexicons = [lexicon for own, lexicon in trials if own.condition.iloc[0] == PAPER]
        chapters = [
            findings.paraphrases(counts),
            findings.modules(counts),
            findings.embedding(counts),
            findings.word_vectors(lexicons),
        ]
        caveats = _caveats(model, seeds, first_seed, quick)
        out.publish(study_files("Replicating Miikkulainen (1990)", caveats, chapters))
    return claims_of(chapters)


def _refuse_unusable(flags: Mapping[str, Any], resources: Resources) -> None:
    usable = {"seed", "corpus"} if flags.get("corpus") == ("clauses",) else {"seed"}
    unusable = [name for name in flags if name not in usable]
    if resources.scheduler:
        unusable.append("scheduler")
    if unusable:
        flag = unusable[0].replace("_", "-")
        raise InputError(
            f"--{flag} does not apply: the clauses study runs on this machine, on its own language"
        )


def _run_trials(
    model: Clauses, seeds: Mapping[str, int], first_seed: int, resources: Resources
) -> list[tuple[pd.DataFrame, np.ndarray]]:
    """Train as many networks for each condition as `seeds` asks for."""
    calls = []
    for condition, count in seeds.items():
        for step in range(count):
            seeded = replace(model, seed=(first_seed + step) % 2**32)
            calls.append((seeded, condition))
    hidden = resources.quiet or None  # None hides the bar only where there is no terminal
    # Threads will do: the compiled training releases the interpreter.
    with using_threads(resources.jobs):
        trials = in_order(lambda call: _trial(*call), calls)
        return list(tqdm(trials, "Training", len(calls), leave=False, disable=hidden))


def _trial(model: Clauses, condition: str) -> tuple[pd.DataFrame, np.ndarray]:
    """Train one network, and return its counts and its word vectors."""
    if condition == DEPARTURES:
        model = replace(model, lexicon_rate=0.1, end_input=True, clean_up=True)
    sentences = clause_language.sentences()
    held_out = _held_out(condition, model.seed)
    train = [sentence for sentence in sentences if sentence not in held_out]
    network = model.train_network(train)
    counts = measure(network, held_out or sentences).assign(condition=condition, seed=model.seed)
    return counts, network.lexicon


def _held_out(condition: str, seed: int) -> list[ClauseSentence]:
    """Return the sentences that a condition leaves out of training. The paper left out none."""
    if condition == NEW_TEMPLATES:
        sentences = clause_language.sentences()
        return [sentence for sentence in sentences if sentence.template in _HELD_OUT_TEMPLATES]
    if condition == NEW_SENTENCES:
        splits = clause_language.split_within_templates(clause_language.clause_text(), seed)
        assert splits.test is not None
        return sentences_in(splits.test, "clauses")
    return []


def _caveats(model: Clauses, seeds: Mapping[str, int], first_seed: int, quick: bool) -> list[Block]:
    method = (
        f"Means and Student's 95% intervals after {sum(model.epochs)} epochs, over {seeds[PAPER]} "
        f"seeds for the paper's own test and {seeds[DEPARTURES]} for the others, counted from "
        f"{first_seed}. The language's verb restrictions are deduced from the paper's examples and "
        "counts. The handling of punctuation, the initial weights and the shuffling are inferred, "
        "as the paper leaves them open."
    )
    warning = Notice("This is a quick run, with too little training to judge the paper by.")
    return [method, warning] if quick else [method]

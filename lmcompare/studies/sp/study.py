"""The whole study: four ordinary experiments, the toy, and one report."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from lmcompare.api import run_and_report
from lmcompare.corpus.dataset import load_dataset
from lmcompare.errors import InputError, ModelError
from lmcompare.experiment.runner import Run
from lmcompare.experiment.scheduling import Resources
from lmcompare.experiment.settings import load_experiment
from lmcompare.report import provenance
from lmcompare.report.page import Block, Notice, Section
from lmcompare.results.finished_run import SlotRanking
from lmcompare.results.folder import claim_folder
from lmcompare.studies.claims import OUTPUTS, Claim, write_study
from lmcompare.studies.sp import baselines, variations
from lmcompare.studies.sp.priming import priming
from lmcompare.studies.sp.toy import toy

_SIZE_RATIO = 5  # the paper's two training sets had 100,000 and 500,000 sentences
_CURVE_POINTS = 7
_PAPER_RATE = 1
_TUNING = {"trials": 6, "space": {"rate": {"low": 0.05, "high": 2, "log": True}}}


class Scale(NamedTuple):
    """Vocabulary sizes, and upper limits in sentences."""

    vocabulary: int
    feature_vocabulary: int
    train: int
    sweeps: int
    scikit_learn: int
    test: int


FULL = Scale(5006, 1000, sys.maxsize, 20_000, 9000, sys.maxsize)
QUICK = Scale(1000, 300, 3000, 1500, 800, 400)


def experiments(flags: Mapping[str, Any], scale: Scale) -> dict[str, Run]:
    common = {"vocab_size": scale.vocabulary, **flags}
    dataset = load_dataset(load_experiment(None, common))
    if (large := min(len(dataset.train), scale.train)) < _SIZE_RATIO:
        raise InputError(
            f"{dataset.settings.name}: the study needs at least {_SIZE_RATIO} training sentences"
        )
    if dataset.test and len(dataset.test) > scale.test:
        common.setdefault("test_sentences", scale.test)
    words = dataset.settings.vocab_size
    curve = sorted({max(1, large >> halvings) for halvings in range(_CURVE_POINTS)})
    ngrams = [
        *(name for family in baselines.LEFT_ONLY.values() for name in family),
        *baselines.TWO_SIDED,
    ]
    lesioned = [
        {"name": f"sp:lesion={lesion}", "sizes": large} for lesion, _, _ in variations.LESIONS
    ]
    scikit_learn = {
        "name": "logreg",
        "sizes": [size for size in curve if size <= scale.scikit_learn] or scale.scikit_learn,
    }
    # 2 GB holds as many features as the paper's model had.
    features = {"name": baselines.FEATURES, "settings": {"memory_gb": 2, "rate": _PAPER_RATE}}
    rivals: list[dict[str, Any]] = [{"name": "sp"}, features]
    tuned = [
        rival | {"label": rival["name"] + baselines.TUNED, "sizes": large, "tune": _TUNING}
        for rival in rivals
    ]
    own: dict[str, dict[str, Any]] = {
        "main": {"models": ["sp", *ngrams, *lesioned], "sizes": [large // _SIZE_RATIO, large]},
        "shuffled": {"models": ["sp"], "sizes": large, "modes": "online", "shuffle_test": True},
        "features": {
            "models": [*rivals, scikit_learn, *tuned],
            "sizes": curve,
            "vocab_size": min(
                len(dataset.train.vocabulary) - 1 if words == "all" else words,
                scale.feature_vocabulary,
            ),
            "contrasts": [("sp", baselines.FEATURES)],
        },
        "sweeps": {
            "models": [
                {"name": "sp", "sweep": {name: values}}
                for name, values in variations.SWEEPS.items()
            ],
            "sizes": min(large, scale.sweeps),
        },
    }
    return {name: Run(load_experiment(None, common | settings)) for name, settings in own.items()}


def replicate_sp(
    flags: Mapping[str, Any], quick: bool, folder: Path, resources: Resources
) -> list[Claim]:
    runs = experiments(flags, QUICK if quick else FULL)
    with claim_folder(folder, OUTPUTS) as claimed:
        claimed.set_sources(runs["main"].sources())
        done: dict[str, SlotRanking] = {}
        for number, (name, run) in enumerate(runs.items(), 1):
            results = run_and_report(
                run, folder / name, resources, f"Part {number} of {len(runs)} ({name})"
            )
            if failures := provenance.failures(results):
                raise ModelError("; ".join(failures))
            done[name] = results.home
        main, sweeps = done["main"], done["sweeps"]
        parts = [
            toy(),
            baselines.against_ngrams(main),
            baselines.against_features(done["features"]),
            priming(main, done["shuffled"]),
            variations.learning_rate(sweeps),
            variations.architecture(sweeps),
            variations.lesions(main),
        ]
        claims = [claim for part in parts for claim in part.claims]
        data = [
            *provenance.data_blocks(main.results),
            f"Each experiment has its own report, in the folders {', '.join(done)}.",
        ]
        sections = [*(part.section for part in parts), Section("Data", data)]
        write_study(
            claimed,
            "Replicating Dennis, Mehay and Yekollu (2009)",
            _caveats(main, sweeps, quick),
            claims,
            sections,
        )
    return claims


def _caveats(main: SlotRanking, sweeps: SlotRanking, quick: bool) -> list[Block]:
    trained = main.at_size()[0]
    text = (
        f"The paper used 2.4M to 27M words of newspaper text from Gigaword. This run used {main.record.data.name} "
        f"({trained.train_tokens:,} training tokens; {sweeps.at_size()[0].train_tokens:,} in the sweeps). The corpus "
        "differs from the paper's, so only orders and ratios compare, not perplexities. Ratios are of frozen slot "
        "perplexities on test text unless they say otherwise."
    )
    warnings = ["This is a quick run, too small to judge the paper by."] if quick else []
    return [text, *map(Notice, warnings + main.record.notes)]

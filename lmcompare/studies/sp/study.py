"""The SP study: four ordinary experiments and the toy, in one report."""

import logging
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from lmcompare.corpus.dataset import Dataset, load_dataset
from lmcompare.errors import InputError, ModelError
from lmcompare.experiment.runner import Run
from lmcompare.experiment.scheduling import Resources
from lmcompare.experiment.settings import load_experiment
from lmcompare.report import provenance
from lmcompare.report.files import report_files, run_folder
from lmcompare.report.page import Block, Notice
from lmcompare.results.finished_run import SlotRanking
from lmcompare.studies.claims import Chapter, Claim, claims_of, study_files, study_folder
from lmcompare.studies.sp import rivals, variations
from lmcompare.studies.sp.priming import priming
from lmcompare.studies.sp.rivals import FEATURES, GOOD_TURING, KNESER_NEY, TUNED, TWO_SIDED
from lmcompare.studies.sp.toy import toy

_log = logging.getLogger(__name__)

_PARTS = ("main", "shuffled", "features", "sweeps")  # each is a run, in a folder of that name
_WHERE_THE_PARTS_ARE = f"Each experiment has its own report, in the folders {', '.join(_PARTS)}."
_SIZE_RATIO = 5  # the paper's two training sets had 100,000 and 500,000 sentences
_CURVE_POINTS = 7
_PAPER_RATE = 1
_TUNING = {"trials": 6, "space": {"rate": {"low": 0.05, "high": 2, "log": True}}}

_Settings = dict[str, Any]


class Limits(NamedTuple):
    """Bounds on the study's size. The vocabularies are in words, and the rest in sentences."""

    vocabulary: int
    feature_vocabulary: int
    #: The larger of the two sizes at which SP meets the n-grams and the feature model.
    train: int
    #: SP alone goes on to this size.
    best: int
    #: For the lesions, priming, and the trials that tune a rate.
    usual: int
    sweeps: int
    scikit_learn: int
    test: int


FULL = Limits(
    vocabulary=5006,
    feature_vocabulary=1000,
    train=sys.maxsize,
    best=sys.maxsize,
    usual=sys.maxsize,
    sweeps=20_000,
    scikit_learn=9000,
    test=sys.maxsize,
)
#: Takes the place of FULL where the text is large enough for them.
PAPER = FULL._replace(train=500_000, usual=100_000, sweeps=100_000, test=5000)
QUICK = Limits(
    vocabulary=1000,
    feature_vocabulary=300,
    train=3000,
    best=3000,
    usual=3000,
    sweeps=1500,
    scikit_learn=800,
    test=400,
)


def experiments(flags: Mapping[str, Any], limits: Limits) -> dict[str, Run]:
    """Plan the four runs, each under the name of its folder."""
    common = dict(flags) if "pieces" in flags else {"vocab_size": limits.vocabulary, **flags}
    dataset = load_dataset(load_experiment(None, common))
    sentences = len(dataset.train)
    if limits == FULL and sentences >= PAPER.train:
        limits = PAPER
    large = min(sentences, limits.train)
    usual = min(sentences, limits.usual)
    if large < _SIZE_RATIO:
        raise InputError(
            f"{dataset.settings.name}: the study needs at least {_SIZE_RATIO} training sentences"
        )
    if dataset.test and len(dataset.test) > limits.test:
        common.setdefault("test_sentences", limits.test)
    sweeps = [{"name": "sp", "sweep": {name: values}} for name, values in variations.SWEEPS.items()]
    own: dict[str, _Settings] = {
        "main": _main_settings(large, usual, best=min(sentences, limits.best)),
        "shuffled": {"models": ["sp"], "sizes": usual, "modes": "online", "shuffle_test": True},
        "features": _feature_settings(large, dataset, limits),
        "sweeps": {"models": sweeps, "sizes": min(large, limits.sweeps)},
    }
    runs = {}
    for name, settings in own.items():
        # A large text takes minutes to read so many times, and the user should not wait in silence.
        _log.info(f"Reading the text for the part {name!r}.")
        runs[name] = Run(load_experiment(None, common | settings))
    return runs


def _main_settings(large: int, usual: int, best: int) -> _Settings:
    sizes = [large // _SIZE_RATIO, large]
    sp = {"name": "sp", "sizes": [*sizes, usual, best]}
    models: list[str | _Settings] = [sp, *GOOD_TURING, *KNESER_NEY, *TWO_SIDED]
    for lesion in variations.LESIONS:
        models.append({"name": f"sp:lesion={lesion}", "sizes": usual})
    return {"models": models, "sizes": sizes}


def _feature_settings(large: int, dataset: Dataset, limits: Limits) -> _Settings:
    curve = sorted({max(1, large // 2**halvings) for halvings in range(_CURVE_POINTS)})
    small_enough = [size for size in curve if size <= limits.scikit_learn]
    scikit_learn = {"name": "logreg", "sizes": small_enough or limits.scikit_learn}
    untuned: list[_Settings] = [
        {"name": "sp"},
        # 2 GB holds as many features as the paper's model had.
        {"name": FEATURES, "settings": {"memory_gb": 2, "rate": _PAPER_RATE}},
    ]
    tuning = _TUNING | {"size": min(large, limits.usual)}
    tuned = []
    for model in untuned:
        tuned.append(model | {"label": model["name"] + TUNED, "sizes": large, "tune": tuning})
    size_setting = "pieces" if dataset.settings.pieces else "vocab_size"
    words = dataset.settings.pieces or dataset.settings.vocab_size
    if isinstance(words, str):  # "all" or "twice"
        words = len(dataset.train.vocabulary) - 1
    return {
        "models": [*untuned, scikit_learn, *tuned],
        "sizes": curve,
        size_setting: min(words, limits.feature_vocabulary),
        "contrasts": [("sp", FEATURES)],
    }


def replicate_sp(
    flags: Mapping[str, Any], quick: bool, folder: Path, resources: Resources
) -> list[Claim]:
    out = study_folder(folder)
    parts = {name: run_folder(folder / name, ["slots"]) for name in _PARTS}
    inputs = list(load_experiment(None, flags).input_files())
    for one in (out, *parts.values()):
        one.require_safe(inputs)
    runs = experiments(flags, QUICK if quick else FULL)
    with ExitStack() as locks:
        for one in (out, *parts.values()):
            locks.enter_context(one.locked())
        done = _carry_out(runs, folder, resources)
        chapters = [
            toy(),
            rivals.against_ngrams(done["main"]),
            rivals.against_features(done["features"]),
            priming(done["main"], done["shuffled"]),
            variations.learning_rate(done["sweeps"]),
            variations.architecture(done["sweeps"]),
            variations.lesions(done["main"], done["shuffled"].largest_size),
            Chapter("Data", [*provenance.data_blocks(done["main"].record), _WHERE_THE_PARTS_ARE]),
        ]
        title = "Replicating Dennis, Mehay and Yekollu (2009)"
        caveats = _caveats(done["main"], done["sweeps"], quick)
        files = study_files(title, caveats, chapters)
        # The old study's page must not stand beside the new reports of its parts.
        out.make_way(files)
        for name, part in parts.items():
            part.publish(report_files(done[name].results))
        out.publish(files)
    return claims_of(chapters)


def _carry_out(runs: dict[str, Run], folder: Path, resources: Resources) -> dict[str, SlotRanking]:
    """Carry out each run in a folder of its own, and stop if any model fails."""
    done = {}
    for number, (name, run) in enumerate(runs.items(), 1):
        heading = f"Part {number} of {len(runs)} ({name})"
        results = run.finish(folder / name, resources, heading)
        failures = provenance.failures(results)
        if failures:
            raise ModelError("; ".join(failures))
        done[name] = results.main_slots
    return done


def _caveats(main: SlotRanking, sweeps: SlotRanking, quick: bool) -> list[Block]:
    tokens = main.at_size()[0].train_tokens
    sweep_tokens = sweeps.at_size()[0].train_tokens
    caveats: list[Block] = [
        "The paper used 2.4M to 27M words of newspaper text from Gigaword. This run used "
        f"{main.record.data.name} (up to {tokens:,} training tokens; {sweep_tokens:,} in the "
        "sweeps). The corpus differs from the paper's, so only orders and ratios compare, not "
        "perplexities. Ratios are of frozen slot perplexities on test text unless marked."
    ]
    if quick:
        caveats.append(Notice("This is a quick run, too small to judge the paper by."))
    return [*caveats, *map(Notice, main.record.notes)]

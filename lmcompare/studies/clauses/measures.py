"""How well a trained network does on each sentence."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import pandas as pd

from lmcompare.corpus.clause_language import ClauseSentence
from lmcompare.models.clauses.encoding import STYLES, Analysis, Symbols
from lmcompare.models.clauses.network import Network

CLOSE = 0.15
STAGES = (
    "act parser",
    "sentence parser",
    "sentence generator, complex",
    "act generator, complex",
    "sentence generator, simple",
    "act generator, simple",
)


def measure(network: Network, sentences: Sequence[ClauseSentence]) -> pd.DataFrame:
    """Return counts for each sentence and stage, both alone and in the chain.

    The column `exact` is only for the chained act generators, running freely.
    """
    rows = []
    for sentence in sentences:
        analysis = Analysis.of(sentence)
        internal = network.understand(analysis.fragments["complex"])
        is_exact = {}
        for style in STYLES:
            spoken = network.speak(internal, style)
            is_exact[f"act generator, {style}"] = spoken == analysis.fragments[style]
        for chained in (False, True):
            for stage, output, target in _outputs(network, analysis, chained):
                errors = np.abs(output.ravel() - network.patterns(target))
                row = {
                    "structure": sentence.structure,
                    "stage": stage,
                    "chained": chained,
                    "words": len(target),
                    "right": (network.nearest(output.ravel()) == target).sum(),
                    "units": len(errors),
                    "close": (errors < CLOSE).sum(),
                    "error": errors.sum(),
                    "sentences": 1,
                    "exact": int(chained and is_exact.get(stage, False)),
                }
                rows.append(row)
    return pd.DataFrame(rows)


def _outputs(
    network: Network, analysis: Analysis, chained: bool
) -> Iterator[tuple[str, np.ndarray, Symbols]]:
    """Yield each stage's name, its patterns and their targets.

    Alone, a module reads clean word vectors. Generators run for the right number of steps, and
    parsers are scored at their last.
    """

    def handed_on(output: np.ndarray, target: Symbols | list[Symbols]) -> np.ndarray:
        return network.passed_on(output) if chained else network.patterns(target)

    heard = analysis.triples["complex"]
    triples = network.parse_acts(analysis.fragments["complex"])
    yield "act parser", triples, _joined(heard)

    internal = network.parse_sentence(triples if chained else network.patterns(heard))
    yield "sentence parser", internal, analysis.internal

    for style in STYLES:
        wanted = analysis.triples[style]
        meaning = handed_on(internal, analysis.internal)
        planned = network.generate_triples(meaning, style, len(wanted))
        yield f"sentence generator, {style}", planned, _joined(wanted)

        fragments = analysis.fragments[style]
        lengths = [len(fragment) for fragment in fragments]
        spoken = network.generate_words(handed_on(planned, wanted), lengths)
        yield f"act generator, {style}", spoken, _joined(fragments)


def _joined(groups: list[Symbols]) -> Symbols:
    return list(chain.from_iterable(groups))

"""How well a trained network does on each sentence."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import pandas as pd

from lmcompare.corpus.clause_language import Sentence
from lmcompare.models.clauses.encoding import STYLES, Analysis, Symbols
from lmcompare.models.clauses.network import Network

CLOSE = 0.15
STAGES = (
    "act parser",
    "sentence parser",
    *(
        f"{module}, {style}"
        for style in STYLES
        for module in ("sentence generator", "act generator")
    ),
)


def _outputs(
    network: Network, analysis: Analysis, chained: bool
) -> Iterator[tuple[np.ndarray, Symbols]]:
    """Each stage's patterns and their targets. Alone, a module reads clean word vectors. Generators run for
    the right number of steps, and parsers are scored at their last."""

    def handed_on(output: np.ndarray, target: Symbols | list[Symbols]) -> np.ndarray:
        return network.passed_on(output) if chained else network.patterns(target)

    heard = analysis.triples["complex"]
    triples = network.parse_acts(analysis.fragments["complex"])
    yield triples, list(chain(*heard))
    internal = network.parse_sentence(triples if chained else network.patterns(heard))
    yield internal, analysis.internal
    for style in STYLES:
        wanted, fragments = analysis.triples[style], analysis.fragments[style]
        planned = network.generate_triples(
            handed_on(internal, analysis.internal), style, len(wanted)
        )
        yield planned, list(chain(*wanted))
        yield (
            network.generate_words(handed_on(planned, wanted), list(map(len, fragments))),
            list(chain(*fragments)),
        )


def measure(network: Network, sentences: Sequence[Sentence]) -> pd.DataFrame:
    """Counts by sentence, stage and chaining. `exact` is for the chained act generators, running freely."""
    rows = []
    for sentence in sentences:
        analysis = Analysis.of(sentence)
        internal = network.understand(analysis.fragments["complex"])
        exact = {
            f"act generator, {s}": network.speak(internal, s) == analysis.fragments[s]
            for s in STYLES
        }
        for chained in (False, True):
            for stage, (output, target) in zip(
                STAGES, _outputs(network, analysis, chained), strict=True
            ):
                errors = np.abs(output.ravel() - network.patterns(target))
                rows.append(
                    {
                        "template": sentence.template,
                        "structure": sentence.structure,
                        "stage": stage,
                        "chained": chained,
                        "words": len(target),
                        "right": (network.nearest(output.ravel()) == target).sum(),
                        "units": len(errors),
                        "close": (errors < CLOSE).sum(),
                        "error": errors.sum(),
                        "sentences": 1,
                        "exact": int(chained and exact.get(stage, False)),
                    }
                )
    return pd.DataFrame(rows)

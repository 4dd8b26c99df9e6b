"""The trained modules in a chain, from words to acts and from acts to words."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy.optimize import nnls

from lmcompare.models.clauses.encoding import (
    ACTS,
    BLANK,
    BOUNDARY,
    MODULES,
    ROLES,
    SYMBOLS,
    Symbols,
)
from lmcompare.models.clauses.fgrep import Module, run

_MAX_FRAGMENTS = {"complex": 5, "simple": ACTS}
_MAX_FRAGMENT_WORDS = 6
_SUM_TO_ONE_WEIGHT = 100.0


@dataclass(frozen=True)
class Network:
    """Patterns pass from module to module as they are, unless `clean_up` is set.

    That snaps the sentence modules' outputs to the nearest words.
    """

    lexicon: np.ndarray
    modules: tuple[Module, ...]
    end_input: bool
    clean_up: bool

    def _run(self, module: str, inputs: np.ndarray) -> np.ndarray:
        return run(self.modules[MODULES.index(module)], inputs)

    def patterns(self, symbols: Symbols | list[Symbols] | np.ndarray) -> np.ndarray:
        """Put the symbols' vectors side by side, along the last axis."""
        other_axes = np.shape(symbols)[:-1]
        return self.lexicon[symbols].reshape(*other_axes, -1)

    def nearest(self, patterns: np.ndarray) -> np.ndarray:
        """Return each assembly's nearest lexicon entry, which undoes `patterns`."""
        other_axes = patterns.shape[:-1]
        assemblies = patterns.reshape(*other_axes, -1, 1, self.lexicon.shape[1])
        squared_distances = ((assemblies - self.lexicon) ** 2).sum(axis=-1)
        return squared_distances.argmin(axis=-1)

    def passed_on(self, patterns: np.ndarray) -> np.ndarray:
        return self.patterns(self.nearest(patterns)) if self.clean_up else patterns

    def expectations(self, fragment: Symbols) -> np.ndarray:
        """Return the act parser's triple after each word of the fragment."""
        return self._run("act parser", self.lexicon[fragment])

    def parse_acts(self, fragments: list[Symbols]) -> np.ndarray:
        return np.array([self.expectations(fragment)[-1] for fragment in fragments])

    def parse_sentence(self, triples: np.ndarray) -> np.ndarray:
        if self.end_input:
            triples = np.vstack([triples, self.patterns([BLANK] * ROLES)])
        return self._run("sentence parser", triples)[-1]

    def generate_triples(self, internal: np.ndarray, style: str, count: int) -> np.ndarray:
        return self._run(f"{style} generator", internal[None].repeat(count, axis=0))

    def generate_words(self, triples: np.ndarray, lengths: list[int]) -> np.ndarray:
        fragments = []
        for triple, length in zip(triples, lengths, strict=True):
            inputs = triple[None].repeat(length, axis=0)
            fragments.append(self._run("act generator", inputs))
        return np.vstack(fragments)

    def understand(self, fragments: list[Symbols]) -> np.ndarray:
        internal = self.parse_sentence(self.parse_acts(fragments))
        return self.passed_on(internal)

    def speak(self, internal: np.ndarray, style: str) -> list[Symbols]:
        """Generate a sentence's fragments, with no lengths given.

        A fragment ends at a boundary, and the sentence ends at a triple that is all blank.
        """
        triples = self.generate_triples(internal, style, _MAX_FRAGMENTS[style])
        fragments = []
        for triple in self.passed_on(triples):
            if (self.nearest(triple) == BLANK).all():
                break
            patterns = self.generate_words(triple[None], [_MAX_FRAGMENT_WORDS])
            words = self.nearest(patterns).ravel().tolist()
            if BOUNDARY in words:
                words = words[: words.index(BOUNDARY) + 1]
            fragments.append(words)
        return fragments

    def reconstruction_error(self, fragments: list[Symbols]) -> float:
        """Sum the squared error of the complex paraphrase, run for the input's own lengths."""
        internal = self.parse_sentence(self.parse_acts(fragments))
        triples = self.generate_triples(internal, "complex", len(fragments))
        lengths = [len(fragment) for fragment in fragments]
        spoken = self.generate_words(triples, lengths)
        heard = self.lexicon[list(chain.from_iterable(fragments))]
        return float(((spoken - heard) ** 2).sum())

    def blend(self, assembly: np.ndarray) -> dict[str, float]:
        """Return the convex mixture of lexicon entries nearest a pattern, largest share first."""
        # One more equation, with a great weight, makes the shares sum to 1.
        sum_row = np.full(len(self.lexicon), _SUM_TO_ONE_WEIGHT)
        entries = np.vstack([self.lexicon.T, sum_row])
        target = np.append(assembly, _SUM_TO_ONE_WEIGHT)
        shares, _ = nnls(entries, target)
        return {SYMBOLS[symbol]: float(shares[symbol]) for symbol in np.argsort(-shares)}

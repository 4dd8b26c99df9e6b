"""Miikkulainen's (1990) 388 relative-clause sentences, generated from his 17 templates."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import permutations, product

import numpy as np

from lmcompare.corpus.splits import Splits
from lmcompare.text.encoded import Text
from lmcompare.text.markers import UNK
from lmcompare.text.vocabulary import Vocabulary

CREDIT = "The relative-clause language of Miikkulainen (1990), generated from its templates."

Act = tuple[str, ...]  # agent, verb, patient

NOUNS = ("man", "woman", "boy", "girl")
_AGENTS_AND_PATIENTS = {
    "helped": (("man", "woman"), ("boy", "girl")),
    "hit": (("man", "boy"), ("woman", "girl")),
    "blamed": (("woman", "girl"), ("man", "boy")),
}
VERBS = tuple(_AGENTS_AND_PATIENTS)
MARKS = (",", ".")
WORDS = (*NOUNS, *VERBS, "the", "who", *MARKS)

# Each template has the sentence's shape, its acts with the main one first, and its structure.
# Capitals stand for nouns, digits for verbs, and w for "who".
_TEMPLATES = (
    ("A1B", "A1B", "one act"),
    ("A1B,w2C", "A1B B2C", "tail, depth 1"),
    ("A1B,w2C,w3D", "A1B B2C C3D", "tail, depth 2"),
    ("A1B,w2C,wD3", "A1B B2C D3C", "tail, depth 2"),
    ("A1B,wC2", "A1B C2B", "tail, depth 1"),
    ("A1B,wC,w3D,2", "A1B C2B C3D", "centre inside tail"),
    ("A1B,wC,wD3,2", "A1B C2B D3C", "centre inside tail"),
    ("A,w2C,1B,w3D", "A1B A2C B3D", "one centre, one tail"),
    ("A,w2C,1B,wD3", "A1B A2C D3B", "one centre, one tail"),
    ("A,wC2,1B,w3D", "A1B C2A B3D", "one centre, one tail"),
    ("A,wC2,1B,wD3", "A1B C2A D3B", "one centre, one tail"),
    ("A,w2C,1B", "A1B A2C", "centre, depth 1"),
    ("A,w2C,w3D,1B", "A1B A2C C3D", "tail inside centre"),
    ("A,w2C,wD3,1B", "A1B A2C D3C", "tail inside centre"),
    ("A,wC2,1B", "A1B C2A", "centre, depth 1"),
    ("A,wC,w3D,2,1B", "A1B C2A C3D", "centre, depth 2"),
    ("A,wC,wD3,2,1B", "A1B C2A D3C", "centre, depth 2"),
)


@dataclass(frozen=True)
class ClauseSentence:
    words: tuple[str, ...]
    acts: tuple[Act, ...]
    template: int
    structure: str


@cache
def sentences() -> tuple[ClauseSentence, ...]:
    """Return every sentence of the language, in the order of the templates."""
    found = []
    for number, (shape, acts_shape, structure) in enumerate(_TEMPLATES, 1):
        act_shapes = acts_shape.split()
        for word_of in _castings(len(act_shapes)):
            acts = tuple(tuple(word_of[symbol] for symbol in act) for act in act_shapes)
            if all(_is_allowed(*act) for act in acts):
                found.append(ClauseSentence(_words(shape, word_of), acts, number, structure))
    return tuple(found)


def _castings(acts: int) -> Iterator[dict[str, str]]:
    """Yield each way to give words to the symbols of so many acts, with no noun used twice."""
    for nouns in permutations(NOUNS, acts + 1):
        noun_of = dict(zip("ABCD", nouns, strict=False))
        for verbs in product(VERBS, repeat=acts):
            verb_of = dict(zip("123", verbs, strict=False))
            yield noun_of | verb_of


def _is_allowed(agent: str, verb: str, patient: str) -> bool:
    agents, patients = _AGENTS_AND_PATIENTS[verb]
    return agent in agents and patient in patients


def _words(shape: str, word_of: dict[str, str]) -> tuple[str, ...]:
    with_articles = re.sub("(?=[A-D])", "t", shape)
    spellings = {"t": "the", "w": "who", ",": ",", **word_of}
    return (*(spellings[symbol] for symbol in with_articles), ".")


def clause_text() -> Text:
    """Return each sentence as a document, labelled with its acts, template and structure."""
    language = sentences()
    labels = {
        "acts": np.array([_acts_label(sentence) for sentence in language]),
        "template": np.array([sentence.template for sentence in language]),
        "structure": np.array([sentence.structure for sentence in language]),
    }
    vocabulary = Vocabulary((*WORDS, UNK))
    text = Text.from_words([sentence.words for sentence in language], vocabulary)
    return replace(text, documents=np.arange(len(text) + 1), labels=labels)


def _acts_label(sentence: ClauseSentence) -> str:
    return "; ".join(" ".join(act) for act in sentence.acts)


def split_within_templates(text: Text, seed: int) -> Splits:
    """Give 70% of each template's sentences to training, 10% to development and 20% to testing."""
    random = np.random.RandomState(seed)
    templates = text.labels["template"]
    train = []
    dev = []
    test = []
    for template in np.unique(templates):
        members = random.permutation(np.flatnonzero(templates == template))
        test_start = len(members) - round(0.2 * len(members))
        dev_start = test_start - round(0.1 * len(members))
        train.append(members[:dev_start])
        dev.append(members[dev_start:test_start])
        test.append(members[test_start:])

    def shuffled(by_template: list[np.ndarray]) -> Text:
        # In template order, an online model would be primed with the structure that is tested.
        order = random.permutation(np.concatenate(by_template))
        return text.take_documents(order)

    return Splits(shuffled(train), shuffled(dev), shuffled(test))

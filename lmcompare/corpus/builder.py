"""Lines stream into a Text that keeps every spelling and, on request, what was typed."""

import re
from array import array
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from lmcompare.corpus.line_breaks import LineBreaks
from lmcompare.corpus.segments import Segment
from lmcompare.errors import InputError
from lmcompare.files.characters import clean
from lmcompare.text.encoded import FILE_TOKENS, Text, Typed
from lmcompare.text.markers import BOS, EOS
from lmcompare.text.numbering import Numbering
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.text.vocabulary import Vocabulary

_PARAGRAPH_CHARACTERS = 1_000_000  # past this, finished sentences are passed on
_BATCH_CHARACTERS = 4_000_000
SENTENCE_MARKER = re.compile(f"{BOS}|{EOS}", re.IGNORECASE)
#: The label that holds what was typed, until the text is split and only its scored parts keep that.
#: A sentence that brings its tokens has three lines there: as typed, its tokens, their surfaces.
TYPED = "typed"


def without_markers(line: str, place: str) -> str:
    """Clean a line, and remove the sentence markers that wrap it."""
    line = clean(line)
    if not SENTENCE_MARKER.search(line):
        return line
    line = re.sub(rf"^\s*{BOS}|{EOS}\s*$", "", line, flags=re.IGNORECASE)
    marker = SENTENCE_MARKER.search(line)
    if marker:
        raise InputError(
            f"{place}: the sentence marker {marker[0]} is inside a line; put one sentence on a line"
        )
    return line


class TextBuilder:
    """Takes lines, and gives out ids in order of first appearance."""

    def __init__(self, tokenizer: Tokenizer, keep_typed: bool = False) -> None:
        self._tokenizer = tokenizer
        self._token_tokenizer = tokenizer.for_tokens()
        self._typed: list[str] | None = [] if keep_typed else None
        self._numbering = Numbering()
        self._tokens = array("i")
        self._offsets = array("q", [0])
        self._documents = array("q", [0])
        self._paragraph: list[str] = []
        self._paragraph_characters = 0
        # Sentences wait here to be encoded together.
        self._batch: list[str] = []
        self._batch_characters = 0
        self._batch_tokenizer = tokenizer

    def add_document(self, name: str, segments: Iterable[Segment], line_breaks: LineBreaks) -> None:
        """Add a file. Its segments may start further documents."""
        for segment in segments:
            if segment.starts_document:
                self._end_document()
            if segment.tokens:
                self._add_tokens(segment, f"{name}:{segment.line}")
            elif self._tokenizer.tokenized and not segment.text.strip():
                self._end_document()
            else:
                for line in segment.lines():
                    self._add_line(line, f"{name}:{segment.line}", line_breaks)
        self._end_document()

    def text(self) -> Text:
        """Return the text. It takes over the builder's memory, so nothing can be added later."""
        self._encode_batch()
        return Text(
            np.asarray(self._tokens),
            np.asarray(self._offsets),
            np.asarray(self._documents),
            Vocabulary(tuple(self._numbering.ids)),
            {} if self._typed is None else {TYPED: np.array(self._typed, object)},
        )

    def _add_tokens(self, segment: Segment, place: str) -> None:
        forms = " ".join(token.form for token in segment.tokens)
        if without_markers(forms, place) != forms:
            raise InputError(f"{place}: a word is a sentence marker, {BOS} or {EOS}; remove it")
        surfaces = " ".join(token.surface for token in segment.tokens)
        typed = f"{segment.text}\n{forms}\n{surfaces}"
        self._add_sentence(forms, self._token_tokenizer, typed)

    def _add_line(self, line: str, place: str, line_breaks: LineBreaks) -> None:
        if not line.strip():
            self._end_paragraph()
            return
        line = without_markers(line, place)
        line = self._tokenizer.without_markup(line)
        if self._tokenizer.tokenized or line_breaks == "sentences":
            self._add_sentence(line, self._tokenizer)
            return
        self._paragraph.append(line)
        self._paragraph_characters += len(line)
        if line_breaks == "paragraphs":
            self._end_paragraph()
        elif self._paragraph_characters > _PARAGRAPH_CHARACTERS:
            self._end_paragraph(goes_on=True)

    def _add_sentence(self, sentence: str, tokenizer: Tokenizer, typed: str = "") -> None:
        if not sentence.strip():
            return
        if tokenizer is not self._batch_tokenizer or self._batch_characters > _BATCH_CHARACTERS:
            self._encode_batch()
            self._batch_tokenizer = tokenizer
        self._batch.append(sentence)
        self._batch_characters += len(sentence)
        if self._typed is not None:
            self._typed.append(typed or sentence)

    def _encode_batch(self) -> None:
        tokens, stops = self._numbering.encode(self._batch, self._batch_tokenizer)
        self._offsets.frombytes((stops + len(self._tokens)).tobytes())
        self._tokens.frombytes(tokens.tobytes())
        self._batch = []
        self._batch_characters = 0

    def _end_paragraph(self, goes_on: bool = False) -> None:
        """If it `goes_on`, its last sentence may be unfinished, and is held back."""
        sentences = self._tokenizer.sentences(" ".join(self._paragraph))
        self._paragraph = sentences.pop() if goes_on and len(sentences) > 1 else []
        self._paragraph_characters = 0
        for words in sentences:
            self._add_sentence(" ".join(words), self._tokenizer)

    def _end_document(self) -> None:
        self._end_paragraph()
        sentences = len(self._offsets) - 1 + len(self._batch)
        if sentences > self._documents[-1]:
            self._documents.append(sentences)


def for_training(text: Text) -> Text:
    """Return the text without what was typed."""
    labels = {name: values for name, values in text.labels.items() if name != TYPED}
    return replace(text, labels=labels)


def for_scoring(text: Text, tokenizer: Tokenizer) -> Text:
    """Find each token's place in what was typed, for text that was read with `keep_typed`."""
    if TYPED not in text.labels:
        return text
    sentences = []
    surfaces = []
    file_tokens = []
    for stored in text.labels[TYPED]:
        typed, *token_lines = stored.split("\n")
        words = typed.split()
        sentences.append(" ".join(words))
        if token_lines:
            file_tokens.append(token_lines[0])
            surfaces.append(token_lines[1].split(" "))
        else:
            file_tokens.append("")
            surfaces.append([token for word in words for token in tokenizer.split(word)])
    labels = dict(for_training(text).labels)
    if any(file_tokens):
        labels[FILE_TOKENS] = np.array(file_tokens, object)
    return replace(text, labels=labels, typed=Typed.of(sentences, surfaces))

"""Streaming files into a Text that keeps every spelling."""

import re
from array import array
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from os import environ
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from lmcompare.errors import InputError
from lmcompare.storage import Format, digest, file_digest, source_digest
from lmcompare.text.encoded import Text, Typed
from lmcompare.text.files import find_files
from lmcompare.text.formats import Piece, read_pieces
from lmcompare.text.numbering import Numbering
from lmcompare.text.tokenizer import Tokenizer, clean
from lmcompare.text.vocabulary import BOS, EOS, Vocabulary

_CACHE = Format("lmcompare tokenised text", 1)
_CACHE_FROM_BYTES = 200_000
_PARAGRAPH_CHARACTERS = 1_000_000  # past this, finished sentences are passed on, so that reading streams
_BATCH_CHARACTERS = 4_000_000
# These labels hold what was typed, until the text is split and only its scored parts keep that. Every sentence
# refers to the same array of UTF-8 bytes, and has its own start and stop in it.
_TYPED, _TYPED_SPAN = "typed", "typed_span"
_MARKER = re.compile(f"{BOS}|{EOS}", re.IGNORECASE)


def without_markers(line: str, place: str) -> str:
    """The cleaned line, less the sentence markers that wrap it."""
    line = clean(line)
    if not _MARKER.search(line):
        return line
    line = re.sub(rf"^\s*{BOS}|{EOS}\s*$", "", line, flags=re.IGNORECASE)
    if marker := _MARKER.search(line):
        raise InputError(f"{place}: the sentence marker {marker[0]} is inside a line; put one sentence on a line")
    return line


class TextBuilder:
    """Takes lines and gives out ids in order of first appearance."""

    def __init__(self, tokenizer: Tokenizer, keep_typed: bool = False) -> None:
        self._tokenizer, self._token_tokenizer = tokenizer, tokenizer.for_tokens()
        self._typed = bytearray() if keep_typed else None
        self._typed_offsets = array("q", [0])
        self._numbering = Numbering()
        self._tokens, self._offsets, self._documents = array("i"), array("q", [0]), array("q", [0])
        self._paragraph: list[str] = []
        self._characters = 0
        # Sentences wait here to be encoded together.
        self._batch: list[str] = []
        self._batch_characters, self._batch_tokenizer = 0, tokenizer

    def add_document(self, name: str, pieces: Iterable[Piece]) -> None:
        """Add a file. Its pieces may start further documents."""
        for piece in pieces:
            if piece.starts_document:
                self._end_document()
            tokenizer = self._token_tokenizer if piece.already_tokens else self._tokenizer
            for line in piece.lines():
                if line.strip():
                    line = without_markers(line, f"{name}:{piece.line}")
                    if tokenizer.tokenized:
                        self._add_sentence(line, tokenizer)
                    else:
                        self._add_to_paragraph(line)
                elif tokenizer.tokenized and len(piece.text.strip()) == 0:
                    self._end_document()
                else:
                    self._end_paragraph()
        self._end_document()

    def text(self) -> Text:
        """It takes over the builder's memory, so nothing can be added afterwards."""
        self._encode_batch()
        tokens, offsets, documents = (np.asarray(a) for a in (self._tokens, self._offsets, self._documents))
        text = Text(tokens, offsets, documents, Vocabulary(tuple(self._numbering.ids)))
        if self._typed is None:
            return text
        spans = np.column_stack([self._typed_offsets[:-1], self._typed_offsets[1:]])
        return _with_typed(text, np.frombuffer(self._typed, np.uint8), spans)

    def _add_to_paragraph(self, line: str) -> None:
        self._paragraph.append(line)
        self._characters += len(line)
        if self._characters > _PARAGRAPH_CHARACTERS:
            *finished, unfinished = self._tokenizer.sentences(" ".join(self._paragraph)) or [[]]
            for words in finished or [unfinished]:
                self._add_sentence(" ".join(words), self._tokenizer)
            self._paragraph, self._characters = (unfinished if finished else []), 0

    def _add_sentence(self, sentence: str, tokenizer: Tokenizer) -> None:
        if not sentence.strip():
            return
        if tokenizer is not self._batch_tokenizer or self._batch_characters > _BATCH_CHARACTERS:
            self._encode_batch()
            self._batch_tokenizer = tokenizer
        self._batch.append(sentence)
        self._batch_characters += len(sentence)

    def _encode_batch(self) -> None:
        tokens, stops = self._numbering.encode(self._batch, self._batch_tokenizer)
        self._offsets.frombytes((stops + len(self._tokens)).tobytes())
        self._tokens.frombytes(tokens.tobytes())
        if self._typed is not None:
            for sentence in self._batch:
                self._typed += sentence.encode(errors="surrogatepass")
                self._typed_offsets.append(len(self._typed))
        self._batch, self._batch_characters = [], 0

    def _end_paragraph(self) -> None:
        for words in self._tokenizer.sentences(" ".join(self._paragraph)):
            self._add_sentence(" ".join(words), self._tokenizer)
        self._paragraph, self._characters = [], 0

    def _end_document(self) -> None:
        self._end_paragraph()
        sentences = len(self._offsets) - 1 + len(self._batch)
        if sentences > self._documents[-1]:
            self._documents.append(sentences)


def _with_typed(text: Text, letters: np.ndarray, spans: np.ndarray) -> Text:
    references = np.empty(len(text), object)
    references.fill(letters)
    return replace(text, labels={_TYPED: references, _TYPED_SPAN: spans})


def for_training(text: Text) -> Text:
    """The ids alone."""
    labels = {name: values for name, values in text.labels.items() if name not in (_TYPED, _TYPED_SPAN)}
    return replace(text, labels=labels)


def for_scoring(text: Text, tokenizer: Tokenizer) -> Text:
    """Text that was read with `keep_typed`, with the place of each token in what was typed."""
    if _TYPED not in text.labels:
        return text
    sentences, tokens = [], []
    spans, lengths = text.labels[_TYPED_SPAN].tolist(), text.lengths.tolist()
    for letters, (start, stop), length in zip(text.labels[_TYPED], spans, lengths, strict=True):
        words = letters[start:stop].tobytes().decode(errors="surrogatepass").split()
        sentences.append(" ".join(words))
        is_split_further = len(words) < length  # not so in a format that brings its own tokens
        tokens.append([token for word in words for token in tokenizer.split(word)] if is_split_further else words)
    return replace(for_training(text), typed=Typed.of(sentences, tokens))


def read_strings(documents: Sequence[str], tokenizer: Tokenizer, keep_typed: bool = False) -> Text:
    builder = TextBuilder(tokenizer, keep_typed)
    for number, document in enumerate(documents):
        builder.add_document(f"texts[{number}]", [Piece(document, 1)])
    if len(text := builder.text()) == 0:
        raise InputError("texts: empty: no text was found")
    return text


def read_text(
    sources: Sequence[str],
    tokenizer: Tokenizer,
    encoding: str,
    text_field: str,
    keep_typed: bool = False,
) -> Text:
    """Read files, folders and globs. A file that two of them name is read once."""
    files = list(dict.fromkeys(file for source in sources for file in find_files(source)))

    def build() -> Text:
        builder = TextBuilder(tokenizer, keep_typed)
        for file in files:
            builder.add_document(str(file), read_pieces(file, encoding, text_field))
        return builder.text()

    # A pipe can be read only once, so it cannot be hashed first.
    if all(file.is_file() for file in files) and sum(f.stat().st_size for f in files) > _CACHE_FROM_BYTES:
        text = cached([[(f.name, file_digest(f)) for f in files], encoding, text_field, keep_typed], tokenizer, build)
    else:
        text = build()
    if len(text) == 0:
        raise InputError(f"{', '.join(sources)}: empty: no text was found")
    return text


def cached(content_key: object, tokenizer: Tokenizer, build: Callable[[], Text]) -> Text:
    """`build()`, kept in the user's cache folder. A cache that is damaged or read-only only costs time."""
    key = digest(content_key, tokenizer.saved(), source_digest("text/*.py"), version("sentencex"))
    path = Path(environ.get("LMCOMPARE_CACHE") or user_cache_path("lmcompare")) / f"text-{key}.npz"
    with suppress(InputError):
        header, arrays = _CACHE.read_archive(path)
        text = Text.from_arrays(arrays, Vocabulary(tuple(header["words"])))
        return _with_typed(text, arrays[_TYPED], arrays[_TYPED_SPAN]) if _TYPED in arrays else text
    text = build()
    arrays = for_training(text).arrays()
    if len(text) and _TYPED in text.labels:
        arrays |= {_TYPED: text.labels[_TYPED][0], _TYPED_SPAN: text.labels[_TYPED_SPAN]}
    with suppress(InputError):
        _CACHE.write_archive(path, {"words": text.vocabulary.words}, arrays, durable=False)
    return text

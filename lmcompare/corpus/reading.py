"""A user's files become one Text, through a cache."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path

import numpy as np

from lmcompare.corpus.builder import TYPED, TextBuilder, for_training
from lmcompare.corpus.formats import DEFAULT_TEXT_FIELD, has_line_breaks, read_segments
from lmcompare.corpus.line_breaks import LineBreaks
from lmcompare.corpus.segments import Segment
from lmcompare.corpus.survey import judged, surveyed
from lmcompare.errors import InputError, first_of
from lmcompare.files.public_data import cache_folder
from lmcompare.storage import Format, digest, file_digest, source_digest
from lmcompare.text.encoded import Text
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.text.vocabulary import Vocabulary

_CACHE = Format("lmcompare tokenised text", 1)  # its key holds the code, so none is old
_CACHE_FROM_BYTES = 200_000

#: A file's name, its segments, and what line breaks seem to mean in it, if that is open to doubt.
Source = tuple[str, Iterable[Segment], LineBreaks | None]


@dataclass
class TextReader:
    """Reads all of a run's text in one way, and remembers what line breaks meant in it."""

    tokenizer: Tokenizer
    encoding: str = "utf-8"
    text_field: str = DEFAULT_TEXT_FIELD
    lines: bool | None = None
    sheet: str | None = None
    #: By the file's name, where the user did not say.
    line_breaks: dict[str, LineBreaks] = field(default_factory=dict)

    def files(
        self, files: Sequence[Path], keep_typed: bool = False, annotated: bool = False
    ) -> Text:
        """Read some files as one text. Annotation is refused, unless they may be `annotated`."""
        sources = self._sources(files, annotated)
        # A pipe can be read only once, so it cannot be hashed first.
        are_files = all(file.is_file() for file in files)
        if are_files and sum(file.stat().st_size for file in files) > _CACHE_FROM_BYTES:
            content = [(file.name, file_digest(file)) for file in files]
            key = [content, self.encoding, self.text_field, self.sheet, annotated]
            text = self.cached(key, sources, keep_typed)
        else:
            text, _ = self._built(sources, keep_typed)
        if len(text) == 0:
            raise InputError(f"{first_of(files)}: empty: no text was found")
        return text

    def strings(self, documents: Sequence[str], keep_typed: bool = False) -> Text:
        segments = [Segment(one, line, starts_document=True) for line, one in enumerate(documents)]
        survey, _ = surveyed("texts", segments, refuses_annotation=False)
        text, _ = self._built([("texts", segments, survey.lines.meaning)], keep_typed)
        if len(text) == 0:
            raise InputError("texts: empty: no text was found")
        return text

    def cached(self, content_key: object, sources: Iterable[Source], keep_typed: bool) -> Text:
        """Return the text from the user's cache. A damaged or read-only cache only costs time."""
        our_code = source_digest("files/*.py", "text/*.py", "corpus/*.py")
        code = (our_code, version("sentencex"), version("regex"))
        key = digest(content_key, keep_typed, self.tokenizer.saved(), self.lines, code)
        path = cache_folder() / f"text-{key}.npz"
        with suppress(InputError):
            header, arrays = _CACHE.read_archive(path)
            self.line_breaks |= header["line_breaks"]
            text = Text.from_arrays(arrays, Vocabulary(tuple(header["words"])))
            if keep_typed:
                typed = arrays[TYPED].tobytes().decode(errors="surrogatepass").split("\0")
                text = replace(text, labels={TYPED: np.array(typed, object)})
            return text
        text, line_breaks = self._built(sources, keep_typed)
        header = {"words": text.vocabulary.words, "line_breaks": line_breaks}
        letters = "\0".join(text.labels.get(TYPED, ())).encode(errors="surrogatepass")
        arrays = for_training(text).arrays() | {TYPED: np.frombuffer(letters, np.uint8)}
        with suppress(InputError):
            _CACHE.write_archive(path, header, arrays, durable=False)
        return text

    def _built(
        self, sources: Iterable[Source], keep_typed: bool
    ) -> tuple[Text, dict[str, LineBreaks]]:
        """Return the text, and the meanings of line breaks that were guessed for it."""
        builder = TextBuilder(self.tokenizer, keep_typed)
        guessed = {}
        for number, (name, segments, meaning) in enumerate(sources):
            if meaning and self.lines is not None:
                meaning = "sentences" if self.lines else "wrapped"
            elif meaning and not self.tokenizer.tokenized:
                guessed[f"{number}/{Path(name).name}"] = meaning
            builder.add_document(name, segments, meaning or "wrapped")
        self.line_breaks |= guessed
        return builder.text(), guessed

    def _sources(self, files: Sequence[Path], annotated: bool) -> Iterator[Source]:
        """Survey all of the files before the first is given."""
        surveys = {}
        kept_open = {}
        for file in files:
            if has_line_breaks(file) and not self.tokenizer.tokenized:
                surveys[file], segments = surveyed(str(file), self._segments(file), not annotated)
                if len(files) == 1 or not file.is_file():  # a pipe can be read only once
                    kept_open[file] = segments
        meanings = dict(zip(surveys, judged(list(surveys.values())), strict=True))
        for file in files:
            yield str(file), kept_open.get(file) or self._segments(file), meanings.get(file)

    def _segments(self, file: Path) -> Iterator[Segment]:
        return read_segments(file, self.encoding, self.text_field, self.sheet)

"""A user's files become one Text, through a cache."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from os import environ
from pathlib import Path

from platformdirs import user_cache_path

from lmcompare.corpus.builder import TextBuilder, for_training, typed_arrays, with_typed_arrays
from lmcompare.corpus.formats import has_line_breaks, read_segments
from lmcompare.corpus.line_breaks import LineBreaks
from lmcompare.corpus.segments import Segment
from lmcompare.corpus.survey import Survey, judged, surveyed
from lmcompare.errors import InputError
from lmcompare.storage import Format, digest, file_digest, source_digest
from lmcompare.text.encoded import Text
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.text.vocabulary import Vocabulary

_CACHE = Format("lmcompare tokenised text", 1)  # its key holds the code, so none is old
_CACHE_FROM_BYTES = 200_000

#: Gives a builder some text, and returns what line breaks were taken to mean in each file.
_AddText = Callable[[TextBuilder], dict[str, LineBreaks]]


@dataclass
class TextReader:
    """Reads all of a run's text in one way, and remembers what line breaks meant in it."""

    tokenizer: Tokenizer
    encoding: str = "utf-8"
    text_field: str = "text"
    lines: bool | None = None
    sheet: str | None = None
    #: By the file's name, where the user did not say.
    line_breaks: dict[str, LineBreaks] = field(default_factory=dict)

    def files(
        self, files: Sequence[Path], keep_typed: bool = False, annotated: bool = False
    ) -> Text:
        """Read some files as one text. Annotation is refused, unless they may be `annotated`."""

        def add_files(builder: TextBuilder) -> dict[str, LineBreaks]:
            return self._add_files(builder, files, annotated)

        if _are_worth_caching(files):
            content = [(file.name, file_digest(file)) for file in files]
            key = [content, self.encoding, self.text_field, self.sheet, annotated]
            text = self.cached(key, add_files, keep_typed)
        else:
            text, _ = self._built(add_files, keep_typed)
        if len(text) == 0:
            others = f" and {len(files) - 1:,} more" if len(files) > 1 else ""
            raise InputError(f"{files[0]}{others}: empty: no text was found")
        return text

    def strings(self, documents: Sequence[str], keep_typed: bool = False) -> Text:
        def add_strings(builder: TextBuilder) -> dict[str, LineBreaks]:
            segments = []
            for number, document in enumerate(documents):
                segments.append(Segment(document, number, starts_document=True))
            survey, _ = surveyed("texts", segments, refuses_annotation=False)
            (meaning,) = self._meanings([survey])
            builder.add_document("texts", segments, meaning)
            return {"texts": meaning}

        text, _ = self._built(add_strings, keep_typed)
        if len(text) == 0:
            raise InputError("texts: empty: no text was found")
        return text

    def cached(self, content_key: object, add_text: _AddText, keep_typed: bool) -> Text:
        """Return the text from the user's cache. A damaged or read-only cache only costs time."""
        path = self._cache_path(content_key, keep_typed)
        with suppress(InputError):
            header, arrays = _CACHE.read_archive(path)
            self._remember(header["line_breaks"])
            vocabulary = Vocabulary(tuple(header["words"]))
            text = Text.from_arrays(arrays, vocabulary)
            return with_typed_arrays(text, arrays)
        text, line_breaks = self._built(add_text, keep_typed)
        header = {"words": text.vocabulary.words, "line_breaks": line_breaks}
        arrays = for_training(text).arrays() | typed_arrays(text)
        with suppress(InputError):
            _CACHE.write_archive(path, header, arrays, durable=False)
        return text

    def _cache_path(self, content_key: object, keep_typed: bool) -> Path:
        our_code = source_digest("files/*.py", "text/*.py", "corpus/*.py")
        code = (our_code, version("sentencex"), version("regex"))
        key = digest(content_key, keep_typed, self.tokenizer.saved(), self.lines, code)
        folder = environ.get("LMCOMPARE_CACHE") or user_cache_path("lmcompare")
        return Path(folder) / f"text-{key}.npz"

    def _built(self, add_text: _AddText, keep_typed: bool) -> tuple[Text, dict[str, LineBreaks]]:
        builder = TextBuilder(self.tokenizer, keep_typed)
        line_breaks = add_text(builder)
        self._remember(line_breaks)
        return builder.text(), line_breaks

    def _add_files(
        self, builder: TextBuilder, files: Sequence[Path], annotated: bool
    ) -> dict[str, LineBreaks]:
        """Survey all of the files, and then add them."""
        surveys = {}
        kept_open = {}
        for file in files:
            if has_line_breaks(file) and not self.tokenizer.tokenized:
                surveys[file], segments = surveyed(str(file), self._segments(file), not annotated)
                if len(files) == 1 or not file.is_file():  # a pipe can be read only once
                    kept_open[file] = segments
        meanings = dict(zip(surveys, self._meanings(list(surveys.values())), strict=True))
        for file in files:
            segments = kept_open.get(file) or self._segments(file)
            builder.add_document(str(file), segments, meanings.get(file, "wrapped"))
        return {f"{number}/{file.name}": meanings[file] for number, file in enumerate(meanings)}

    def _segments(self, file: Path) -> Iterator[Segment]:
        return read_segments(file, self.encoding, self.text_field, self.sheet)

    def _meanings(self, surveys: Sequence[Survey]) -> list[LineBreaks]:
        meanings = judged(surveys) if surveys else []
        if self.lines is None:
            return meanings
        return ["sentences" if self.lines else "wrapped" for _ in surveys]

    def _remember(self, line_breaks: dict[str, LineBreaks]) -> None:
        if self.lines is None and not self.tokenizer.tokenized:
            self.line_breaks |= line_breaks


def _are_worth_caching(files: Sequence[Path]) -> bool:
    # A pipe can be read only once, so it cannot be hashed first.
    if not all(file.is_file() for file in files):
        return False
    total_bytes = sum(file.stat().st_size for file in files)
    return total_bytes > _CACHE_FROM_BYTES

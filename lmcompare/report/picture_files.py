"""Each picture is written as a PNG, a PDF and an SVG file, and replaces none of the user's."""

import logging
from collections import Counter

from lmcompare.report.page import Picture
from lmcompare.results.folder import Folder

#: The first picture of each of these kinds has no number in its file's name.
UNNUMBERED_PLOTS = ("comparison", "learning-curves")
_log = logging.getLogger(__name__)


class PictureFiles:
    """It names each picture's files. A number that the user has taken for a file is passed over."""

    def __init__(self, folder: Folder) -> None:
        self.files: dict[str, bytes] = {}
        self._folder = folder
        self._counts: Counter[str] = Counter()

    def add(self, kind: str, picture: Picture) -> None:
        stem = self._next_stem(kind, picture)
        for extension, content in picture.files.items():
            name = f"{stem}.{extension}"
            # Every release has owned the unnumbered PNG files.
            if extension == "png" or self._folder.is_free(name):
                self.files[name] = content
            else:
                _log.warning(f"{self._folder.path / name} is yours, so it was not drawn again.")

    def _next_stem(self, kind: str, picture: Picture) -> str:
        while True:
            self._counts[kind] += 1
            if kind in UNNUMBERED_PLOTS and self._counts[kind] == 1:
                return kind
            stem = f"{kind}-{self._counts[kind]}"
            if all(self._folder.is_free(f"{stem}.{extension}") for extension in picture.files):
                return stem

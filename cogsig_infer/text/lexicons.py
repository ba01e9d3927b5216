"""A language's word frequencies, as a table of hashes that is ready to use as it is read."""

import io
import json
import unicodedata
import zipfile
from dataclasses import dataclass, fields
from functools import cache, cached_property
from typing import Literal

import numpy as np

from cogsig_infer.bundle import Bundle
from cogsig_infer.text.languages import or_unlisted
from cogsig_kernels.dividing import divide_runs
from cogsig_kernels.frequencies import LEVELS_PER_ZIPF, Table
from cogsig_kernels.jit import Bytes, CodePoints, Flags
from cogsig_models import LEXICONS

LEXICON = "lexicon.npz"
"""Its name in a bundle."""
CREDIT = {
    "name": "wordfreq",
    "licence": "CC BY-SA 4.0",
    "citation": "Speer 2022 (wordfreq 3), and the sources that it credits",
}
_ARRAYS = {"starts": np.uint32, "fingerprints": np.uint16, "levels": np.uint8}


@dataclass(frozen=True, eq=False)
class Lexicon:
    """It repeats what it needs of its `Language`, so that a model's values never change."""

    language: str
    mean_length: float
    """Of the words in running text, in columns, without punctuation."""
    mean_zipf: float
    stops: str
    normal_form: Literal["NFC", "NFKC"]
    respelling: dict[str, str]
    divided: bool
    cost_of_division: float
    table: Table

    def __len__(self) -> int:
        return len(self.table[1])

    @cached_property
    def is_short(self) -> bool:
        """Whether it stops at Zipf 3, as half of wordfreq's lists do."""
        return bool(self.table[2].min(initial=255) > 2.5 * LEVELS_PER_ZIPF)

    def normalised(self, text: str) -> str:
        """Text as the lexicon spells it."""
        text = unicodedata.normalize(self.normal_form, text)
        return (text.translate(self._translation) if self.respelling else text).casefold()

    def divide(self, points: CodePoints, scripts: Bytes, starts: Flags) -> None:
        """Mark in `starts` where its words start, within runs of the given `scripts`."""
        divide_runs(self.respelt(points), scripts, self.table, starts)

    def files(self) -> dict[str, bytes]:
        """What a bundle holds of it."""
        about = {one.name: getattr(self, one.name) for one in fields(self) if one.name != "table"}
        arrays = dict(zip(_ARRAYS, self.table, strict=True))
        arrays["about"] = np.frombuffer(json.dumps(about).encode(), np.uint8)
        buffer = io.BytesIO()
        np.savez(buffer, **arrays)  # type: ignore[arg-type]
        return {LEXICON: buffer.getvalue()}

    @cached_property
    def _translation(self) -> dict[int, str]:
        return str.maketrans(self.respelling)

    @cached_property
    def _respelt_points(self) -> CodePoints:
        points = np.arange(max(self._translation) + 1, dtype=np.uint32)
        for point, respelt in self._translation.items():
            points[point] = ord(respelt) if len(respelt) == 1 else point
        return points

    def respelt(self, points: CodePoints) -> CodePoints:
        """With those of its respellings that give one character for one."""
        if not self.respelling:
            return points.copy()  # Writable, or Numba would compile the kernel a second time.
        known = self._respelt_points
        return np.where(points < len(known), known.take(points, mode="clip"), points)


@cache
def shipped_lexicon(language: str) -> Lexicon:
    """The lexicon of one of `LANGUAGES`. That of `UNLISTED` is empty."""
    return _parse((LEXICONS / f"{or_unlisted(language)}.npz").read_bytes())


def lexicon_of(bundle: Bundle, language: str | None) -> Lexicon:
    """A bundle's own lexicon; or if it has none, that of `language` or of its first language."""
    if LEXICON not in bundle.manifest.files:
        return shipped_lexicon(language or bundle.manifest.language)
    try:
        return _parse(bundle.read(LEXICON))
    except (ValueError, TypeError, KeyError, EOFError, MemoryError, zipfile.BadZipFile) as error:
        raise bundle.damaged(f"{LEXICON} is not a lexicon") from error


def _parse(content: bytes) -> Lexicon:
    with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
        about = json.loads(arrays["about"].tobytes())
        starts, fingerprints, levels = table = tuple(arrays[name] for name in _ARRAYS)
    typed = [(one.dtype, one.ndim) for one in table] == [(kind, 1) for kind in _ARRAYS.values()]
    # Kernels check no bounds.
    if not (typed and len(starts) > 1 and starts.max() <= len(fingerprints) == len(levels)):
        raise ValueError("The arrays do not form a table.")
    return Lexicon(**about, table=(starts, fingerprints, levels))

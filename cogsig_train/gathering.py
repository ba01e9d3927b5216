"""Read what `train` is given as one corpus or several."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cogsig_infer.corpora import CORPORA
from cogsig_infer.errors import CogsigError
from cogsig_infer.recorded import Recorded, read_recorded
from cogsig_infer.recordings import is_export
from cogsig_infer.recordings.preparing import listed_sources
from cogsig_infer.tables import Source, find_column
from cogsig_train.pooling import pool


def read_corpora(
    data: "Source | Sequence[Source]", measures: Sequence[str], **reading: Any
) -> list[Recorded]:
    """Per-reader files are one experiment, and so one corpus. Anything else is a corpus each."""
    groups: list[list[Source]] = []
    exports: list[Source] = []
    for source in listed_sources(data):
        is_file = isinstance(source, Path) or (isinstance(source, str) and source not in CORPORA)
        if is_file and is_export(source, reading["columns"], reading["encoding"]):
            groups += [] if exports else [exports]
            exports.append(source)
        else:
            groups.append([source])
    if len(groups) == 1:
        return [read_recorded(groups[0], measures=measures, **reading)]
    corpora = [read_recorded(group, preferred=measures, **reading) for group in groups]
    found = [name for corpus in corpora for name in corpus.measures]
    if absent := [name for name in measures if not find_column(list(set(found)), name)]:
        raise CogsigError(f"None of the corpora has a column {absent[0]}.")
    for corpus in corpora:
        if measures and not find_column(corpus.measures, *measures):
            raise CogsigError(f"{corpus.name} has none of {', '.join(measures)}. Leave it out.")
    return corpora


def as_one(corpora: Sequence[Recorded], language: str) -> Recorded:
    from cogsig_train.frequencies import build_lexicon  # Only with the training extra.

    return corpora[0] if len(corpora) == 1 else pool(corpora, build_lexicon(language))

"""Keep official test sets out of everything that learns."""

import hashlib
from pathlib import Path

from cogsig_infer.corpora import CORPORA, checksums
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs.sources import Sources, is_corpus, listed_sources

_LARGEST_BYTES = 10_000_000
"""No declared test set is nearly this large, so a larger file is not read for its checksum."""


def refuse_test_sets(sources: Sources) -> None:
    """Fail if one of `sources` is a corpus that is `only_for_testing`, by name or as its file."""
    for source in listed_sources(sources):
        if isinstance(source, str | Path) and (name := _test_set_in(source)):
            what = name if source == name else f"{source} is {name}, which"
            raise CogsigError(
                f"{what} is an official test set, so no model may learn from it. "
                f"Score a finished model on it with: cogsig evaluate {name} --model DIR"
            )


def _test_set_in(source: str | Path) -> str | None:
    test_sets = {name: corpus for name, corpus in CORPORA.items() if corpus.only_for_testing}
    if is_corpus(source):
        return str(source) if source in test_sets else None
    try:
        if not (path := Path(source)).is_file() or path.stat().st_size > _LARGEST_BYTES:
            return None
        checksum = hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError:  # Whatever reads the file will say what is wrong with it.
        return None
    names = {checksums()[file]: name for name, one in test_sets.items() for file in one.files}
    return names.get(checksum)

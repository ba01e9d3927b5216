"""Which of the texts in a file of words each trial of fixations names."""

from collections.abc import Sequence

import numpy as np

from cogsig_infer.errors import CogsigError
from cogsig_infer.recordings.formats.detecting import Export
from cogsig_infer.recordings.formats.stimuli import TEXT_NUMBER, Texts
from cogsig_infer.recordings.formats.trial_keys import TrialKeys
from cogsig_infer.recordings.trials import Coded, distinct_rows
from cogsig_infer.tables import find_column
from cogsig_kernels.jit import Ints

NO_TEXT = -1
Pair = tuple[list[str], list[str]]
"""An id's value in each trial, and in each text."""


def texts_by_ids(export: Export, keys: TrialKeys, texts: Texts, copies: Ints) -> Ints:
    """The reader's own copy of the text if there is one, or else anybody's with the same ids.

    `copies` has, for each text, the first that is the same.
    """

    def pairs(names: Sequence[str]) -> list[Pair]:
        same = ((name, find_column(list(texts.keys), name)) for name in names)
        return [
            (keys.values[a].cells(), texts.keys[b].cells())
            for a, b in same
            if a in keys.values and b
        ]

    text = pairs(export.text_keys) or _under_other_names(export, keys, texts)
    own, theirs = keys.groups(export), texts.trials.groups
    groups = [(own[name].cells(), theirs[name].cells()) for name in own if name in theirs]
    trial = [*text, *groups, *pairs(export.keys)]
    if "reader" in texts.export.roles:
        trial.append((keys.readers, texts.trials.readers))
    # Versions of an item may differ in a column whose name says nothing, but that both files have.
    others = [(a, b) for a, b in pairs(export.spare) if text and {*a} & {*b}]
    found = np.full(len(keys.readers), NO_TEXT)
    for way in (trial, [*text, *groups], text, [*text, *groups, *others]):
        if (found == NO_TEXT).any():
            known: dict[tuple[str, ...], int] = {}
            their_ids = _ids([cells for _, cells in way], len(copies))
            for key, copy in zip(their_ids, copies.tolist(), strict=True):
                known[key] = copy if known.get(key, copy) == copy else NO_TEXT
            named = [known.get(key, NO_TEXT) for key in _ids([c for c, _ in way], len(found))]
            found = np.where(found == NO_TEXT, named, found)
    return found


def _ids(columns: list[list[str]], count: int) -> list[tuple[str, ...]]:
    return list(zip([""] * count, *columns, strict=True))


def _under_other_names(export: Export, keys: TrialKeys, texts: Texts) -> list[Pair]:
    """The text's id, where the two files do not call it by the same known name."""
    theirs = [name for name in texts.export.text_keys if name in texts.keys]
    if theirs[:1] in ([], [TEXT_NUMBER]):
        # Our own numbers are the last resort: a column may have the real ones.
        finest = sorted(texts.keys, key=lambda name: -distinct_rows(texts.keys[name].codes))
        theirs = [name for name in finest if name != TEXT_NUMBER] + theirs
        own = [name for name in export.text_keys if name in keys.values][:1]
        for name in theirs:
            shared = find_column([n for n in keys.values if n not in export.roles.values()], name)
            for mine in own or filter(None, [shared]):
                if name == TEXT_NUMBER or _overlap(keys.values[mine], texts.keys[name]) > 0.5:
                    _refuse_counting_from_zero(export, keys.values[mine], name, texts)
                    return [(keys.values[mine].cells(), texts.keys[name].cells())]
        return []
    known = find_column(list(keys.values), *export.text_keys, theirs[0])
    return [(keys.values[known].cells(), texts.keys[theirs[0]].cells())] if known else []


def _refuse_counting_from_zero(export: Export, own: Coded, name: str, texts: Texts) -> None:
    if name == TEXT_NUMBER and "0" in own.values and "word" not in export.roles:
        raise CogsigError(
            f"The texts of {texts.trials.source} count from 1, but the fixations have a text 0. "
            "Give the texts as a table, with a text_id column."
        )


def likely_text_id(keys: TrialKeys, texts: Texts) -> str:
    """The report's column whose values are most like the texts' ids, and that changes most."""
    theirs = [texts.keys[name] for name in texts.export.text_keys if name in texts.keys][:1]
    scores = {
        name: (_overlap(own, other), np.count_nonzero(np.diff(own.codes)))
        for other in theirs
        for name, own in keys.values.items()
    }
    return max((n for n in scores if scores[n][0]), key=scores.__getitem__, default="NAME")


def _overlap(one: Coded, other: Coded) -> float:
    return len({*one.values} & {*other.values}) / len({*one.values, *other.values})

"""Split sentences so that no wording, and no item of an experiment, is on both sides."""

from collections.abc import Sequence

import numpy as np

from cogsig_infer.errors import CogsigError
from cogsig_infer.recordings.gaze_table import GazeTable
from cogsig_kernels.jit import Flags, Hashes, Ints

FEWEST_SENTENCES = 10
"""A fifth of the sentences are held out, and this leaves two to score on."""
FEWEST_VALUES = 30
"""With fewer recorded words, a measure is most likely a column that is nearly empty by mistake."""
_VALIDATION_FOLDS = 8
"""Choudhary et al. validate on 100 of 800 sentences."""


def grouped_folds(
    groups: Hashes | Ints, folds: int, seed: int | Sequence[int], strata: Ints | None = None
) -> Ints:
    """Each item's fold. Groups are dealt out whole, like cards from a shuffled pack.

    With `strata`, such as the items' classes, the pack is first sorted by the stratum of each
    group's first item, so that every stratum is spread evenly.
    """
    _, firsts, group_of = np.unique(groups, return_index=True, return_inverse=True)
    places = np.random.default_rng(seed).permutation(len(firsts))
    if strata is not None:
        pack = places[np.argsort(strata[firsts[places]], kind="stable")]
        places = np.argsort(pack)
    return (places % folds)[group_of]


def sentence_groups(data: GazeTable) -> Ints:
    """A number for each sentence, which its copies and the other conditions of its item share."""
    from scipy.sparse import coo_array  # The bare install imports this module too.
    from scipy.sparse.csgraph import connected_components

    wordings = np.unique(data.words.sentence_hashes(), return_inverse=True)[1]
    if data.items is None:
        return wordings
    # Two items with a sentence in common are one group, so links are followed to their end.
    items = wordings.max() + 1 + data.items
    links = coo_array((np.ones(len(items)), (wordings, items)), (items.max() + 1,) * 2)
    return np.asarray(connected_components(links, directed=False)[1][wordings], np.int64)


def sentence_folds(data: GazeTable, folds: int, seed: int) -> Ints:
    """Each sentence's fold. Those of one of the `sentence_groups` share it."""
    return grouped_folds(sentence_groups(data), folds, seed)


def held_out(data: GazeTable, seed: int) -> tuple[Flags, str]:
    """Which sentences to score on, and that split in words."""
    hashes = data.words.sentence_hashes()
    if (distinct := len(np.unique(hashes))) < FEWEST_SENTENCES:
        raise CogsigError(
            f"{data.name} has {distinct} different sentences, and training needs at least "
            f"{FEWEST_SENTENCES}."
        )
    for measure, count in zip(data.measures, (~np.isnan(data.values)).sum(0), strict=True):
        if count < FEWEST_VALUES:
            raise CogsigError(
                f"{data.name} has {measure} for {count} words, and training needs at least "
                f"{FEWEST_VALUES}. Choose other columns with --measures."
            )
    if data.corpus and (first := data.corpus.dev_from):
        return np.arange(len(hashes)) >= first, f"the dev split (sentences {first} on)"
    scored = sentence_folds(data, 5, seed) == 0
    if scored.all():
        raise CogsigError(
            f"{data.name} has only versions of one item, so nothing new is left to score on."
        )
    return scored, f"a fifth of the {'sentences' if data.items is None else 'items'}, held out"


def validation_split(data: GazeTable, measure: int, seed: int) -> tuple[Ints, Ints]:
    """The rows to learn a measure from, and those to validate on. No group is in both."""
    known = np.flatnonzero(~np.isnan(data.values[:, measure]))
    folds = sentence_folds(data, _VALIDATION_FOLDS, seed)
    folds = folds[data.words.sentence_of_word[known]]
    aside = folds == folds.min()
    if aside.all():
        raise CogsigError(
            f"{data.name}: {data.measures[measure]} is recorded in too few sentences to set some "
            "aside for validation. Choose others with --measures."
        )
    return known[~aside], known[aside]


def without(data: GazeTable, held: Sequence[GazeTable]) -> GazeTable:
    """`data`, less every sentence whose wording is held out of any corpus, and its conditions."""
    hashes = np.concatenate([part.words.sentence_hashes() for part in held])
    groups = sentence_groups(data)
    gone = groups[np.isin(data.words.sentence_hashes(), hashes)]
    left = data.take(np.flatnonzero(~np.isin(groups, gone)))
    for measure, values in zip(left.measures, left.values.T, strict=True):
        if np.isnan(values).all():
            raise CogsigError(
                f"{data.name} has {measure} only in sentences that are held out for scoring. "
                "Leave it out, or try another --seed."
            )
    return left

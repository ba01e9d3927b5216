"""Which sentences are versions of one another, and so are no independent evidence."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from cogsig_infer.arrays import to_numpy
from cogsig_infer.bridge.signals import SignalTable
from cogsig_kernels.jit import Hashes, Ints


def sentence_groups(table: SignalTable) -> Hashes:
    """A hash for each sentence. Those of one wording share it, and so does an item's sentence in
    all its conditions, which may differ in a word or two. Without words, only the item counts."""
    if table.items is not None:
        return table.items.astype(np.uint64)
    hashes = table.words.sentence_hashes()
    if not (condition := table.find("condition")) or not (item := _item_column(table)):
        return hashes
    items, conditions = _codes(table, item), _codes(table, condition)
    opens = (np.diff(items, prepend=-1) != 0) | (np.diff(conditions, prepend=-1) != 0)
    places = np.arange(len(opens)) - np.flatnonzero(opens)[np.cumsum(opens) - 1]
    _, firsts, version_of = np.unique(
        items * len(places) + places, return_index=True, return_inverse=True
    )
    # The ids suggest each sentence's first version, and their words must bear that out.
    words, originals = list(map(set, table.words.sentences())), firsts[version_of]
    alike = [len(own & words[at]) >= len(own) / 2 for own, at in zip(words, originals, strict=True)]
    distinct, wordings = np.unique(hashes, return_inverse=True)
    pairs = wordings[alike], wordings[originals[alike]]
    links = coo_array((np.ones(sum(alike)), pairs), (len(distinct), len(distinct)))
    components = connected_components(links, directed=False)[1]
    return np.asarray(distinct[np.unique(components, return_index=True)[1]][components[wordings]])


def _item_column(table: SignalTable) -> str | None:
    return table.find("text_id") or table.find("item")


def _codes(table: SignalTable, column: str) -> Ints:
    """For each sentence, a number for its cell."""
    cells = to_numpy(table.chunk.strings(column).dictionary_encode().indices)
    return np.asarray(cells[table.words.offsets[:-1]], np.int64)

"""Which text each trial of fixations was on, and which of its words each fixation fell on.

Ids propose a text, and the fixated words' labels, where a report has them, must confirm it.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs import ids
from cogsig_infer.inputs.ids import distinct_rows, grouped
from cogsig_infer.inputs.roles import Roles, column_option
from cogsig_infer.notes import Notes
from cogsig_infer.recordings.formats.reports import TrialKeys, word_ids
from cogsig_infer.recordings.formats.stimuli import TEXT_NUMBER, Texts
from cogsig_infer.recordings.trials import (
    SENTENCE_STEP,
    Trials,
    first_copies,
    place_of,
    spelling_codes,
)
from cogsig_infer.tables import Chunk, find_column
from cogsig_kernels.fixations import OUTSIDE
from cogsig_kernels.jit import Flags, Ints

NO_TEXT = -1
_MOST_CANDIDATES = 200
_MOST_FIRST_WORD_SKIPS, _FEWEST_TRIALS = 4, 5
_REGION_MARKS = ("/", "//", "|", "^")
_LONGEST_HEADING, _MOST_AREAS_AFTER = 12, 2


def find_targets(
    chunk: Chunk, roles: Roles, keys: TrialKeys, trials: Ints, texts: Texts, notes: Notes
) -> tuple[Ints, Ints]:
    """Each trial's text or `NO_TEXT`, and each fixation's row of `texts` or `OUTSIDE`.

    `trials` has each fixation's trial.
    """
    words, vocabulary = texts.trials, {"": 0}
    codes = spelling_codes(words.words, vocabulary)
    copies = _same_texts(words, codes, roles)
    places, on_word = _places(chunk, roles, words)
    name = roles.get("word")
    labels = spelling_codes(ids.labels(chunk, name), vocabulary) if name else None
    if labels is not None and labels.any():
        on_word &= labels != 0
        places += _shift(places[on_word], labels[on_word], words, codes)
        on_word &= places >= words.places.min()  # A heading comes before every text.
    else:
        labels = None
        on_word = _unlabelled(chunk, roles, places, on_word, words, len(keys.readers))

    def locate(text_of_trial: Ints) -> tuple[Ints, Ints]:
        """Each fixation's row, and the fixations that do not fit their trial's text."""
        rows = _rows_at(words, copies, text_of_trial[trials], places)
        rows[~on_word] = OUTSIDE
        if labels is None:
            return rows, np.flatnonzero(on_word & (rows < 0))
        misfits = np.flatnonzero(on_word & ((rows < 0) | (codes[rows] != labels)))
        return rows, misfits[~_beside_the_text(trials, places, rows, misfits)]

    text_of_trial = _texts_by_ids(roles, keys, texts, copies)
    rows, misfits = locate(text_of_trial)
    if labels is not None and len(misfits):
        doubtful = on_word & np.isin(trials, trials[misfits])
        clues = np.column_stack([trials[doubtful], places[doubtful], labels[doubtful]])
        for trial, text in _by_labels(clues, words, codes, copies):
            text_of_trial[trial] = text
        rows, misfits = locate(text_of_trial)
    if labels is None:
        _refuse_other_numbering(chunk, roles, texts, rows, trials)
    unfit, firsts = np.unique(trials[misfits], return_index=True)
    evidence = dict(zip(unfit.tolist(), misfits[firsts].tolist(), strict=True))
    text_of_trial[unfit] = NO_TEXT
    if np.mean(text_of_trial == NO_TEXT) > 0.5:
        for other in filter(keys.values.__contains__, roles.spare):
            found = _texts_by_ids(roles.naming("text_id", other), keys, texts, copies)
            if (found != NO_TEXT).all() and not len(locate(found)[1]):
                raise CogsigError(
                    f"Most trials of {chunk.source} fit no one text of {words.source}.\nIf {other} "
                    f"tells which text was read, give {column_option('text_id', other)}."
                )
    spellings = list(vocabulary)
    for trial in np.flatnonzero(text_of_trial == NO_TEXT).tolist():
        where = place_of(chunk.source, keys.readers[trial], keys.names[trial])
        if (row := evidence.get(trial)) is not None:
            where += f", row {chunk.rows[row]}"
            if labels is not None and rows[row] >= 0:
                where += f": {spellings[labels[row]]!r} is {spellings[codes[rows[row]]]!r} there"
        name = keys.names[trial] if roles.text_ids else ""
        notes.omit("trial", f"not fitting exactly one text of {words.source}", where, text=name)
    if (text_of_trial == NO_TEXT).all():
        raise CogsigError(
            f"No trial of {chunk.source} fits a text of {words.source} ({where}).\nGive both a "
            "column that names the text, with --column text_id=NAME, and any condition. Number "
            "and spell their words alike."
        )
    return text_of_trial, rows


def _texts_by_ids(roles: Roles, keys: TrialKeys, texts: Texts, copies: Ints) -> Ints:
    """The reader's own copy of the text if there is one, or else anybody's with the same ids.

    `copies` has, for each text, the first that is the same.
    """

    def same_names(names: Sequence[str]) -> list[tuple[list[str], list[str]]]:
        """For each id that both files have, its value in each trial and in each text."""
        pairs = ((own, find_column(list(texts.keys), own)) for own in names if own in keys.values)
        return [
            (keys.values[own].cells(), texts.keys[other].cells()) for own, other in pairs if other
        ]

    text = same_names(roles.text_ids)
    mine = [name for name in roles.text_ids if name in keys.values]
    theirs = [name for name in texts.roles.text_ids if name in texts.keys]
    if mine and theirs and not find_column(theirs, *mine):  # Each has its own name for the id.
        text += [(keys.values[mine[-1]].cells(), texts.keys[theirs[0]].cells())]
        if theirs[0] == TEXT_NUMBER and "0" in text[-1][0] and "word" not in roles:
            raise CogsigError(
                f"The texts of {texts.trials.source} count from 1, but the fixations have a text "
                "0. Give the texts as a table, with a text_id column."
            )
    own, others = keys.groups(roles), texts.trials.groups
    groups = [(own[name].cells(), others[name].cells()) for name in own if name in others]
    trial = [*text, *groups, *same_names(roles.all("trial", "session"))]
    if "reader" in texts.roles:
        trial.append((keys.readers, texts.trials.readers))
    found = np.full(len(keys.readers), NO_TEXT)
    for way in (trial, [*text, *groups], text):
        known: dict[tuple[str, ...], int] = {}
        for copy, *key in zip(copies.tolist(), *(cells for _, cells in way), strict=True):
            known[tuple(key)] = copy if known.get(tuple(key), copy) == copy else NO_TEXT
        wanted = zip(found.tolist(), *(cells for cells, _ in way), strict=True)
        found = np.array([at if at >= 0 else known.get(tuple(key), at) for at, *key in wanted])
        if (found != NO_TEXT).all():
            break
    return found


def _same_texts(words: Trials, codes: Ints, roles: Roles) -> Ints:
    """For each text, the first that is the same in all that a trial would take from it."""
    copies = first_copies(
        words.offsets, words.places, codes, *(c.codes for c in words.kept.values())
    )
    taken = [own.codes for name, own in words.groups.items() if name not in roles.groups]
    _, firsts, same = np.unique(grouped(copies, *taken), return_index=True, return_inverse=True)
    return firsts[same]


def _beside_the_text(trials: Ints, places: Ints, rows: Ints, misfits: Ints) -> Flags:
    """Which `misfits` are on an area or two that the text lacks, in a trial mostly on it."""
    beyond = misfits[rows[misfits] < 0]
    if not len(beyond):
        return np.zeros(len(misfits), bool)
    size = trials.max() + 1
    areas = beyond[np.unique(grouped(trials[beyond], places[beyond]), return_index=True)[1]]
    few = np.bincount(trials[areas], minlength=size) <= _MOST_AREAS_AFTER
    few &= np.bincount(trials[beyond], minlength=size) < np.bincount(trials, rows >= 0)
    return np.asarray((rows[misfits] < 0) & few[trials[misfits]])


def _places(chunk: Chunk, roles: Roles, words: Trials) -> tuple[Ints, Flags]:
    """Each fixation's place as `words` counts them, and whether it has one."""
    places, on_word = word_ids(chunk, roles.require("word_id"))
    on_word &= places >= 0
    if int(words.places.max()) >= SENTENCE_STEP // 2:
        if "sentence_id" not in roles:
            raise CogsigError(
                f"{words.source} numbers words within sentences, but {chunk.source} has no "
                "sentence_id. Name it with --column sentence_id=NAME."
            )
        sentences, known = word_ids(chunk, roles.require("sentence_id"))
        return places + sentences * SENTENCE_STEP, on_word & known
    return places, on_word


def _shift(places: Ints, labels: Ints, words: Trials, codes: Ints) -> int:
    """What to add to a report's area ids, which may count from 0 or 1, or after a heading."""
    known = np.unique(words.places.astype(np.int64) << 24 ^ codes)
    step = len(places) // 5000 + 1
    return max(
        (0, 1, *range(-1, -2 - _LONGEST_HEADING, -1)),
        key=lambda by: np.isin((places[::step] + by) << 24 ^ labels[::step], known).sum(),
    )


def _unlabelled(
    chunk: Chunk, roles: Roles, places: Ints, on_word: Flags, words: Trials, trial_count: int
) -> Flags:
    """Without labels nothing proves ids to be off by one, so any sign of it is refused."""
    first = int((words.places % np.int64(SENTENCE_STEP)).min())
    at_zero: Flags = on_word & (places % SENTENCE_STEP == 0)
    ends_agree = places[on_word].max(initial=0) == words.places.max()
    if first == 1 and at_zero.any() and ends_agree:  # Here 0 stands for no word.
        return on_word & ~at_zero
    may_be_skipped = ends_agree and trial_count <= _MOST_FIRST_WORD_SKIPS
    if (first == 1 and at_zero.any()) or (first == 0 and not at_zero.any() and not may_be_skipped):
        raise CogsigError(
            f"{words.source} numbers words from {first}, but {roles.get('word_id')} in "
            f"{chunk.source} seems to count from {1 - first}.\nNumber both alike, leaving "
            "the cell empty for a fixation on no word, or add the fixated word as a column."
        )
    return on_word


def _refuse_other_numbering(
    chunk: Chunk, roles: Roles, texts: Texts, rows: Ints, trials: Ints
) -> None:
    """Without labels, ids that count other things than these words would go unseen."""
    words = texts.trials
    marked = np.logical_or.reduceat(words.words.among(*_REGION_MARKS), words.offsets[:-1])
    if TEXT_NUMBER in texts.keys and len(words) >= _FEWEST_TRIALS and marked.mean() > 0.5:
        raise CogsigError(
            f"{words.source} marks regions in its texts, and the marks would count as words.\n"
            "Take them out, or give a row for each word, with a region column."
        )
    furthest = np.full(trials.max() + 1, OUTSIDE)
    np.maximum.at(furthest, trials, rows)
    furthest = furthest[furthest >= 0]
    text = np.searchsorted(words.offsets, furthest, "right") - 1
    unread = words.offsets[text + 1] - 1 - furthest
    stop_early = (unread > 2) & (unread > np.diff(words.offsets)[text] / 4)
    differs = len(furthest) >= _FEWEST_TRIALS and stop_early.mean() > 0.8
    if (name := roles.get("sentence_id")) and name not in roles.key and len(furthest):
        sentences, rows = ids.id_labels(chunk, name).codes[rows >= 0], rows[rows >= 0]
        differs |= distinct_rows(rows, sentences) > 1.1 * distinct_rows(rows)
    if differs:
        raise CogsigError(
            f"{chunk.source} and {words.source} seem to number words differently: the eyes would "
            "never reach the texts' last words.\nIf words are counted within sentences, "
            "count them so in both, with --column sentence_id=NAME. Otherwise add the fixated "
            "word as a column."
        )


def _rows_at(words: Trials, copies: Ints, texts: Ints, places: Ints) -> Ints:
    """The row of `words` at each text and place, or -1."""
    used = np.flatnonzero(np.repeat(copies == np.arange(len(copies)), np.diff(words.offsets)))
    distinct, ranks = np.unique(words.places[used], return_inverse=True)
    keys = (np.searchsorted(words.offsets, used, "right") - 1) * len(distinct) + ranks
    wanted = np.searchsorted(distinct, places).clip(max=len(distinct) - 1)
    found = distinct[wanted] == places
    wanted += texts * len(distinct)
    at = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return np.where(found & (keys[at] == wanted), used[at], -1)


def _by_labels(clues: Ints, words: Trials, codes: Ints, copies: Ints) -> Iterator[tuple[int, int]]:
    """Trials whose fixated words, given as rows of trial, place and label, fit just one text."""
    holders: dict[tuple[int, int], set[int]] = defaultdict(set)
    for text in np.unique(copies).tolist():
        rows = slice(words.offsets[text], words.offsets[text + 1])
        for word in zip(words.places[rows].tolist(), codes[rows].tolist(), strict=True):
            holders[word].add(text)
    fixated: dict[int, list[set[int]]] = defaultdict(list)
    nobody: set[int] = set()
    for trial, place, label in zip(*clues.T.tolist(), strict=True):
        fixated[trial].append(holders.get((place, label), nobody))
    for trial, candidates in fixated.items():
        rarest = min(candidates, key=len)
        fitting = rarest.intersection(*candidates) if len(rarest) <= _MOST_CANDIDATES else nobody
        if len(fitting) == 1:
            yield trial, min(fitting)

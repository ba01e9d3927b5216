"""From files of trials to a grid: which trials count, and where their rows belong."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

import numpy as np
import pyarrow as pa

from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs.ids import natural, run_offsets
from cogsig_infer.inputs.roles import CONDITION
from cogsig_infer.measures import GAZE
from cogsig_infer.notes import Notes
from cogsig_infer.recordings import checks
from cogsig_infer.recordings.grid import ReaderGrid
from cogsig_infer.recordings.matching import Version, match_texts
from cogsig_infer.recordings.trials import Trials, rows_of
from cogsig_infer.tables.columns import listed
from cogsig_infer.text.splitting import sentence_offsets
from cogsig_infer.words import MAX_SENTENCE_WORDS, TOO_LONG, Words, offsets_of
from cogsig_kernels.jit import Ints

_UNMARKED = -1
MAX_ROWS = 50_000_000


def gather(files: Sequence[Trials], max_left_out: float | None, notes: Notes) -> ReaderGrid:
    if wordless := next((file for file in files if file.worded != files[0].worded), None):
        sources = f"{files[0].source} and {wordless.source}"
        raise CogsigError(f"Of {sources}, only one has words. Prepare them apart.")
    columns = sorted(dict.fromkeys(n for f in files for n in f.groups), key=CONDITION.__eq__)
    usable = [_usable_trials(file, columns, notes) for file in files]
    if not any(usable):
        reasons = "; ".join(dict.fromkeys(f"{o.what}s {o.reason}" for o in notes.left_out))
        raise CogsigError(f"{files[0].source}: no trial can be used. Left out: {reasons}.")
    texts, groups = _matched(files, usable, notes)
    names = _text_names(texts, groups, files, notes)
    order = _text_order(names, groups, len(columns) - (CONDITION in columns))
    texts, names, groups = (
        [texts[t] for t in order],
        [names[t] for t in order],
        [groups[t] for t in order],
    )
    text_offsets = offsets_of(np.array([len(versions[0].words) for versions in texts]))
    text_of_trial, positions = _place(texts, files)
    for file, own in zip(files, text_of_trial, strict=True):
        checks.check_readers(file, own, max_left_out)
    checks.check_conditions(files, text_of_trial, notes)
    words = _words(files, text_of_trial, positions, text_offsets)

    present = {
        f.readers[t]
        for f, own in zip(files, text_of_trial, strict=True)
        for t in np.flatnonzero(own >= 0).tolist()
    }
    numbers = {name: number for number, name in enumerate(sorted(present, key=natural))}
    keys = _first_readings(files, text_of_trial, numbers, len(texts), max_left_out, notes)
    readings = np.unique(np.concatenate([own[own >= 0] for own in keys]))
    readers, text_of_reading = np.divmod(readings, len(texts))
    offsets = offsets_of(np.diff(text_offsets)[text_of_reading])
    if offsets[-1] > MAX_ROWS:
        raise CogsigError(f"Readers × words is over the limit of {MAX_ROWS:,}. Prepare fewer.")
    for file, own, rows in zip(files, keys, positions, strict=True):
        lengths = np.diff(file.offsets)
        rows += np.repeat(offsets[readings.searchsorted(own)], lengths)
        rows[np.repeat(own < 0, lengths)] = -1
    by_column = {name: [group[at] for group in groups] for at, name in enumerate(columns)}
    parts = list(zip(files, positions, strict=True))
    return ReaderGrid(
        words, text_offsets, names, by_column, [*numbers], readers, text_of_reading, parts
    )


def _usable_trials(file: Trials, columns: list[str], notes: Notes) -> dict[int, tuple[str, ...]]:
    """The trials that were read, each with its values in `columns`.

    A few target words, or the names of regions, do not tell two items apart: there the item's id
    is one more value.
    """
    whole, read = file.whole, np.ones(len(file), bool)
    if "fixProp" in file.measures:
        read = ~whole | np.logical_or.reduceat(file.measures["fixProp"] > 0, file.offsets[:-1])
    for trial in np.flatnonzero(~read).tolist():
        file.leave_out(trial, "without a single fixation", notes)
    blank = [""] * len(file)
    cells = [file.groups[name].cells() if name in file.groups else blank for name in columns]
    by_id = file.named_texts and (not file.worded or whole.mean() < 0.5)
    groups = list(zip(*cells, file.names if by_id else blank, strict=True))
    return {trial: groups[trial] for trial in np.flatnonzero(read).tolist()}


def _matched(
    files: Sequence[Trials], usable: list[dict[int, tuple[str, ...]]], notes: Notes
) -> tuple[list[list[Version]], list[tuple[str, ...]]]:
    """The texts, each with its groups. Two ids are never one text, if the ids can be trusted.

    They cannot where one id stands for unlike texts, as when readers number them differently.
    """

    def match(notes: Notes) -> tuple[list[list[Version]], list[tuple[str, ...]]]:
        texts = match_texts(files, usable, notes)
        firsts = (versions[0].copies[0].trials[0] for versions in texts)
        return texts, [usable[file][trial][:-1] for file, trial in firsts]

    texts, groups = match(by_wording := Notes())
    ids = list(map(_ids_of, texts))
    uses = Counter((name, group) for own, group in zip(ids, groups, strict=True) for name in own)
    one_study = all(f.named_texts and f.columns and f.columns == files[0].columns for f in files)
    twins = [" and ".join(own[:2]) for own in ids if len(own) > 1]
    if not (twins and one_study and max(uses.values()) == 1):
        notes.absorb(by_wording)
        return texts, groups
    notes.add(
        f"Some texts have the same wording and different ids, and stay apart: {listed(twins, 3)}. "
        "To pool by wording, give that column the role trial."
    )
    for file, trials in zip(files, usable, strict=True):  # A group's last value is for the id.
        trials |= {trial: (*group[:-1], file.names[trial]) for trial, group in trials.items()}
    return match(notes)


def _ids_of(versions: list[Version]) -> list[str]:
    names = (name for version in versions for copy in version.copies for name in copy.names)
    return list(dict.fromkeys(filter(None, names)))


def _text_names(
    texts: list[list[Version]], groups: Sequence[Hashable], files: Sequence[Trials], notes: Notes
) -> list[str]:
    """The files' own ids, unless one of them stands for several unlike texts."""
    named = all(file.named_texts for file in files)
    ids = list(map(_ids_of, texts))
    holders = defaultdict(list)
    for own, group, versions in zip(ids, groups, texts, strict=True):
        for name in own:
            holders[name, group].append(set(versions[0].words.values()))
    shared = [name for (name, _), held in holders.items() if len(held) > 1]
    several = [" and ".join(own[:2]) for own in ids if len(own) > 1]
    if named:  # An item's versions may share its id.
        alike = all(2 * len(one & held[0]) > len(one) for held in holders.values() for one in held)
        kept = not shared or (alike and not several)
    else:
        kept = all(ids) and not shared and not several
    if shared and named:
        notes.add(
            f"Trials with the same id ({listed(shared, 3)}) differ in wording, so they are "
            f"separate texts{'' if kept else ', and text_id numbers the texts anew'}. If a column "
            "tells them apart, name it with --column condition=NAME."
        )
    if not kept:
        return list(map(str, range(len(texts))))
    if several:
        notes.add(f"Texts with the same wording are one, under the first id: {listed(several, 3)}.")
    return [own[0] if own else f"unnamed{at}" for at, own in enumerate(ids)]


def _text_order(names: list[str], groups: list[tuple[str, ...]], by: int) -> list[int]:
    """By the first `by` values of their groups, then by id, and then by condition."""
    # Numbers give a better order than the first reader, who may lack some texts.
    numbered = 2 * sum(bool(re.search(r"\d", name)) for name in names) > len(names)
    ranks = {name: rank for rank, name in enumerate(dict.fromkeys(names))}

    def key(text: int) -> tuple[object, ...]:
        name, group = names[text], list(map(natural, groups[text]))
        return group[:by], natural(name) if numbered else ranks[name], group[by:]

    return sorted(range(len(names)), key=key)


def _place(texts: list[list[Version]], files: Sequence[Trials]) -> tuple[list[Ints], list[Ints]]:
    """For each file, each trial's text or -1, and each row's word in that text."""
    text_of_trial = [np.full(len(file), -1) for file in files]
    positions = [rows_of(0 * file.offsets[1:], np.diff(file.offsets)) for file in files]
    for text, versions in enumerate(texts):
        for version in versions:
            places = sorted(version.words)
            for copy in version.copies:
                own = np.searchsorted(places, list(copy.words))
                for file, trial in copy.trials:
                    text_of_trial[file][trial] = text
                    if len(own) < len(places):
                        first = files[file].offsets[trial]
                        positions[file][first : first + len(own)] = own
    return text_of_trial, positions


def _first_readings(
    files: Sequence[Trials],
    text_of_trial: list[Ints],
    readers: dict[str, int],
    text_count: int,
    max_left_out: float | None,
    notes: Notes,
) -> list[Ints]:
    """Number the trials by their reader and text, and rereadings as -1.

    One file may give a reading's gaze and another its EEG.
    """
    seen: dict[str, dict[int, Trials]] = {"gaze": {}, "other": {}}
    repeated: dict[tuple[str, str], float] = {}
    keys = []
    for file, texts in zip(files, text_of_trial, strict=True):
        recorded = file.measures.keys() - {"fixProp"} or {"fixProp"}
        given = [seen[kind] for kind in {"gaze" if n in GAZE else "other" for n in recorded}]
        own, trials = np.full(len(file), -1), Counter(file.readers)
        for trial, (reader, text) in enumerate(zip(file.readers, texts.tolist(), strict=True)):
            if text < 0:
                continue
            key = readers[reader] * text_count + text
            if (earlier := given[0].get(key, given[-1].get(key))) is None:
                own[trial] = key
                given[0][key] = given[-1][key] = file
                continue
            file.leave_out(trial, "of a text that the reader had read", notes)
            if earlier is not file:
                share = repeated.get((file.source, reader), 0)
                repeated[file.source, reader] = share + 1 / trials[reader]
        keys.append(own)
    checks.check_same_people(repeated, max_left_out)
    return keys


def _words(
    files: Sequence[Trials], text_of_trial: list[Ints], positions: list[Ints], text_offsets: Ints
) -> Words:
    """Each text as its fullest trial has it, in the file's sentences if it marks any."""
    spellings: list[str] = []
    best, codes, sentences = np.zeros((3, text_offsets[-1]), np.int64)
    for file, texts, places in zip(files, text_of_trial, positions, strict=True):
        lengths = np.diff(file.offsets)
        trials = np.flatnonzero(texts >= 0)
        trials = trials[np.argsort(-lengths[trials], stable=True)]
        # After a text's first full trial, no other has anything to add.
        full = lengths[trials] == np.diff(text_offsets)[texts[trials]]
        needed = ~np.isin(texts[trials], texts[trials[full]])
        needed[np.unique(texts[trials], return_index=True)[1]] = True
        trials = trials[needed]
        rows, lengths = rows_of(file.offsets[trials], lengths[trials]), lengths[trials]
        targets = np.repeat(text_offsets[texts[trials]], lengths) + places[rows]
        targets, firsts = np.unique(targets, return_index=True)
        better = (fullness := np.repeat(lengths, lengths)[firsts]) > best[targets]
        targets, rows = targets[better], rows[firsts[better]]
        best[targets], codes[targets] = fullness[better], file.words.codes[rows] + len(spellings)
        sentences[targets] = _UNMARKED if file.sentences is None else file.sentences[rows]
        spellings.extend(file.words.values)
    words = pa.array(spellings, pa.string()).take(codes)
    offsets = np.union1d(run_offsets(sentences), text_offsets)
    if (unmarked := sentences == _UNMARKED).any() and all(file.worded for file in files):
        split = sentence_offsets(words, text_offsets)[:-1]
        offsets = np.union1d(offsets, split[unmarked[split]])
    if np.diff(offsets).max() > MAX_SENTENCE_WORDS:
        raise CogsigError(f"{files[0].source}: {TOO_LONG}")
    return Words(words, offsets)

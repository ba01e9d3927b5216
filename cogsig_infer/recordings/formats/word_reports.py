"""Reports with a row for each word or region of each trial, or for each electrode of each."""

from dataclasses import dataclass, replace

import numpy as np

from cogsig_infer.arrays import from_list, to_list
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs import doubts, ids, repairs
from cogsig_infer.inputs.ids import Coded, Codes
from cogsig_infer.inputs.roles import READER_COUNT, Roles, column_option, described
from cogsig_infer.inputs.sources import Input
from cogsig_infer.inputs.values import Recording, checked_values
from cogsig_infer.inputs.word_tables import SWALLOWED_ROWS
from cogsig_infer.measures import (
    ERPS,
    GAZE,
    MEASURES,
    MILLISECONDS,
    PROPORTION,
    Measures,
    declared_units,
)
from cogsig_infer.notes import Notes
from cogsig_infer.recordings.deriving import unrecorded, with_skips
from cogsig_infer.recordings.formats import reports
from cogsig_infer.recordings.formats.reports import OTHER_TOOLS, PrepareOptions, TrialKeys
from cogsig_infer.recordings.trials import MOST_TARGETS, SENTENCE_STEP, Trials
from cogsig_infer.tables import Chunk, find_column
from cogsig_infer.tables.columns import listed
from cogsig_kernels.jit import Doubles, Ints
from cogsig_kernels.means import group_means

_FLAGS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


@dataclass(frozen=True)
class SortedWords:
    trials: Trials
    """Without measures."""
    roles: Roles
    """As the rows bore them out."""
    keys: TrialKeys
    rows: Ints
    """Each word's first row in the file."""
    word_of_row: Ints | None
    """Where a word has a row for each electrode. A blank area's rows are one past the last word."""
    ranks: Codes
    """Each word's number among its trial's areas, blank ones included, from 1."""
    recording: Recording
    """All the file's rows, for the check of their values."""


def read_word_report(opened: Input, file_reader: str, options: PrepareOptions) -> Trials:
    roles, notes = opened.roles, opened.options.notes
    table, (window, bands) = roles.table, roles.bands(options.window)
    if table.find(READER_COUNT):
        raise CogsigError(f"{table.source} is already pooled over readers. Use it as it is.")
    if roles.electrode and not roles.is_wordless:
        roles.require("word_id")
    written = [*roles.measures.values(), *bands.values(), *roles.groups, *roles.all("region")]
    kept = [n for n in map(table.require, opened.options.keep) if not find_column(written, n)]
    if not (roles.measures or bands or kept):  # Its rows may be ragged, which is beside the point.
        raise _no_measures(roles)
    chunk = reports.read_rows(roles, [*bands.values(), *kept])
    chunk, roles = _without_false_measures(chunk, roles, notes)
    amounts = {name: reports.as_amounts(ids.labels(chunk, name)) for name in kept}
    if not (roles.measures or bands) and all(own is None for own in amounts.values()):
        raise _no_measures(roles)
    words = sorted_words(chunk, roles, file_reader, notes, options.region_numbers)
    columns, roles = roles.measures | bands, words.roles
    rows = replace(words.recording, as_recorded=opened.options.as_recorded)
    factor = reports.milliseconds_in(opened.options.units)
    checked = checked_values(rows, columns, declared_units(columns, opened.options.units))
    recorded: Measures = {}
    for name in list(checked):
        if not np.isnan(values := _by_word(checked.pop(name), words)).all():
            recorded[name] = values * factor if MEASURES[name].unit == MILLISECONDS else values
    recorded |= {name: _by_word(own, words) for name, own in amounts.items() if own is not None}
    if not recorded:
        raise CogsigError(f"{chunk.source}: {listed(list(columns.values()))}: all empty.")
    texts = {n: ids.labels(chunk, n).take(words.rows) for n in kept if amounts[n] is None}
    trials = words.trials
    eeg = f", {described(bands)}" if bands else ""
    notes.understand(opened.source, f"{trials.kind} ({roles.described()}{eeg})")
    lost = unrecorded(recorded)
    notes.omit("empty reading", "as missing, not as skipped", chunk.source, len(lost))
    recorded = with_skips(recorded)
    for name in recorded.keys() & GAZE:
        recorded[name][lost] = np.nan
    return replace(trials, measures=recorded, window=window, kept=trials.kept | texts)


def _no_measures(roles: Roles) -> CogsigError:
    source, names = roles.table.source, roles.table.names
    if doubts.is_wide(roles.spare):
        return CogsigError(
            f"{source} seems to have a column for each region ({listed(names)}). cogsig needs a "
            f"row for each, and does not reshape tables: see {OTHER_TOOLS}."
        )
    return CogsigError(
        f"{source} has no gaze or EEG column that cogsig knows; it has {listed(names)}.\n"
        "Name yours, as in --column TRT=NAME, or with --column duration=NAME if each row is a "
        f"fixation. For a tracker's or an experiment's own files, see {OTHER_TOOLS}."
    )


def _without_false_measures(chunk: Chunk, roles: Roles, notes: Notes) -> tuple[Chunk, Roles]:
    """A column called `skip` or `lan` may hold anything. It keeps its role if most cells fit.

    A flag may be spelt `TRUE` or `no`, as R and Python write them.
    """
    for measure, name in roles.measures.items():
        is_flag = MEASURES[measure].unit == PROPORTION
        if not (is_flag or measure in ERPS):
            continue
        if is_flag and (cells := chunk.coded(name)) is not None:
            spelt = [_FLAGS.get(cell.lower(), cell) for cell in to_list(cells.dictionary)]
            cells = type(cells).from_arrays(cells.indices, from_list(spelt))
            at = chunk.batch.schema.get_field_index(name)
            chunk = replace(chunk, batch=chunk.batch.set_column(at, name, cells))
        values = chunk.numbers_or_nan(name)
        fitting = np.sum((values >= 0) & (values <= 1) if is_flag else ~np.isnan(values))
        filled = (
            ~ids.labels(chunk, name).among(*ids.MISSING)
            if chunk.coded(name) is not None
            else values == values
        )
        if 2 * fitting < filled.sum() and measure != "fixProp" and not roles.is_named(name):
            why = (
                f"{chunk.source}: {name} does not hold the values of {measure}, so it is not used."
            )
            notes.set_aside(chunk.source, name, why)
            roles = roles.ignoring(name)
    return chunk, roles


def _by_word(values: Doubles, words: SortedWords) -> Doubles:
    if words.word_of_row is None:
        return values[words.rows]
    means = group_means(values[:, None].astype(float), words.word_of_row, len(words.rows) + 1)
    return means[:-1, 0]


def sorted_words(
    chunk: Chunk, roles: Roles, file_reader: str, notes: Notes, region_numbers: dict[str, int]
) -> SortedWords:
    """The words of each trial in their order. In a table without words, its regions stand in."""
    repairs.refuse_numbers_as_words(chunk, roles)
    roles, arrangement = repairs.settled(chunk, roles, notes)
    if _sentences_are_items(chunk, roles):
        roles = roles.by_sentence()
    keys, trial_of_row, order = reports.in_trials(chunk, roles, arrangement, file_reader)
    recording = Recording(chunk, trial_of_row.astype(np.int32), keys.readers)
    words = _words(chunk, roles, notes)
    name = roles.get("sentence_id")
    sentences = ids.id_labels(chunk, name).ordinals() if name else None
    places, order = _places(chunk, roles, trial_of_row, order, sentences, region_numbers)
    rows, sizes = order, None
    if roles.electrode:
        starts = ids.run_offsets(trial_of_row[order], places[order])
        rows, sizes = order[starts[:-1]], np.diff(starts)
    trials = trial_of_row[rows]
    offsets = ids.run_offsets(trials)
    if word := roles.get("word"):
        doubts.refuse_other_areas(roles, words.take(rows), offsets)
    ranks = np.arange(1, len(rows) + 1, dtype=np.int32)
    ranks -= np.repeat(offsets[:-1].astype(np.int32), np.diff(offsets))
    blank, word_of_row = words.take(rows).among("") & bool(word), None
    if sizes is not None:
        word_of_row = np.empty_like(order)
        word_of_row[order] = np.repeat(
            np.where(blank, np.sum(~blank), np.cumsum(~blank) - 1), sizes
        )
    if blank.any():
        where = f"{chunk.source}, from row {chunk.rows[rows[blank].min()]}"
        notes.omit("area", "without a word", where, int(blank.sum()))
        rows, ranks, trials = rows[~blank], ranks[~blank], trials[~blank]
        offsets = ids.run_offsets(trials)
    keys = keys.take(trials[offsets[:-1]])
    found = Trials(
        chunk.source,
        kind_of(roles),
        readers=keys.readers,
        names=keys.names,
        offsets=offsets,
        words=words.take(rows),
        places=places[rows],
        sentences=None if sentences is None else sentences[rows],
        measures={},
        named_texts=any(name in keys.values for name in roles.text_ids),
        worded=bool(word),
        kept={name: ids.id_labels(chunk, own).take(rows) for name, own in _carried(roles).items()},
        groups=keys.groups(roles),
        spare=keys.spare(roles),
        columns={role: name for name, role in roles.in_use.items()},
    )
    return SortedWords(found, roles, keys, rows.astype(np.int32), word_of_row, ranks, recording)


def _sentences_are_items(chunk: Chunk, roles: Roles) -> bool:
    """Target words do not show their item. If each trial has one sentence, its id does."""
    if roles.text_ids or "sentence_id" not in roles:
        return False
    trials = ids.key_hashes(chunk, roles.trial_key)
    count = ids.distinct_rows(trials)
    are_targets = roles.is_wordless or len(chunk) <= MOST_TARGETS * count
    return are_targets and ids.distinct_rows(ids.key_hashes(chunk, roles.key)) == count


def kind_of(roles: Roles) -> str:
    """What to call a report."""
    if roles.program == "Data Viewer":
        return f"Data Viewer {'fixation' if roles.duration else 'interest-area'} report"
    if roles.duration or roles.electrode:
        each = "fixation" if roles.duration else "electrode"
    else:
        each = "reader and " + ("word" if "word" in roles else "region" if roles.place else "item")
    return f"{roles.program or ''} table with one row per {each}".strip()


def _words(chunk: Chunk, roles: Roles, notes: Notes) -> Coded:
    if name := roles.get("word"):
        words = ids.labels(chunk, name)
        if broken := [word for word in words.values if "\n" in word]:
            raise chunk.error(int(words.among(*broken).argmax()), SWALLOWED_ROWS)
        return words
    if not roles.text_ids and "trial" in roles:  # Nothing would tell which trials to pool.
        raise CogsigError(
            f"{chunk.source} has neither words nor a column that names the item.\n"
            + (repairs.word_option(chunk, roles) or _item_option(chunk, roles))
        )
    if advice := repairs.word_option(chunk, roles):
        notes.add(f"{chunk.source} was read as a table without words. {advice}")
    return (
        ids.id_labels(chunk, roles.place) if roles.place else Coded(np.zeros(len(chunk), int), [""])
    )


def _item_option(chunk: Chunk, roles: Roles) -> str:
    """The columns that would tell a reader's trials apart as well as their numbers do."""
    names, untried = (
        [*repairs.possible_ids(chunk, roles), *roles.all("region")],
        roles.naming("trial", ""),
    )
    fitting = [name for name in names if repairs.passes(chunk, untried.naming("text_id", name))]
    offers = (
        f"if it is {name}, give {column_option('text_id', name)}"
        for name in fitting[:3] or roles.all("trial")
    )
    return f"Name that column: {'; '.join(offers)}."


def _carried(roles: Roles) -> dict[str, str]:
    """The ids that come back as they were typed, each under its name in the output."""
    own = ("sentence_id", "word_id", "region") if roles.is_wordless else ("region",)
    places = {role: name for role in own for name in roles.all(role)}
    if roles.text_ids == roles.all("sentence_id"):
        places.pop("sentence_id", None)
    return {name: own for name, own in roles.groups.items() if own in roles.by_word} | places


def _places(
    chunk: Chunk,
    roles: Roles,
    trials: Ints,
    order: Ints,
    sentences: Codes | None,
    region_numbers: dict[str, int],
) -> tuple[Codes, Ints]:
    """Each row's place in its text, and the rows in the order of trials and places."""
    places: Codes
    if "word_id" in roles:
        places = reports.word_ids(chunk, roles.require("word_id"))[0].astype(np.int32)
    elif roles.place:  # A region has one number in all files, whichever of the others they have.
        regions = ids.id_labels(chunk, roles.place)
        for code in np.argsort(Coded(np.arange(len(regions.values)), regions.values).ordinals()):
            region_numbers.setdefault(regions.values[code], len(region_numbers))
        places = np.array([region_numbers[name] for name in regions.values])[regions.codes]
    else:
        places = np.empty_like(order)
        places[order] = np.arange(len(order)) - np.searchsorted(trials[order], trials[order])
        return places * (not roles.electrode), order
    inside = np.diff(trials[order]) == 0
    if (np.diff(places[order])[inside] >= (0 if roles.electrode else 1)).all():
        return places, order
    if sentences is not None and ids.distinct_rows(trials, places) < ids.distinct_rows(
        trials, sentences, places
    ):
        places = sentences.astype(np.int64) * SENTENCE_STEP + places
    return places, np.lexsort([places, trials])

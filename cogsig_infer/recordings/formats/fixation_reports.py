"""Reports with a row for each fixation: check them, join them to their words, and measure those."""

from dataclasses import replace

import numpy as np

from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs import ids, repairs
from cogsig_infer.inputs.roles import Roles, column_option
from cogsig_infer.inputs.sources import Input
from cogsig_infer.inputs.values import Recording, checked_values
from cogsig_infer.measures import Measures, declared_units
from cogsig_infer.notes import Notes
from cogsig_infer.recordings.formats import reports
from cogsig_infer.recordings.formats.fixation_targets import find_targets
from cogsig_infer.recordings.formats.reports import OTHER_TOOLS, PrepareOptions, TrialKeys
from cogsig_infer.recordings.formats.stimuli import Stimuli, in_regions
from cogsig_infer.recordings.formats.word_reports import kind_of
from cogsig_infer.recordings.trials import Trials, rows_of
from cogsig_infer.tables import Chunk
from cogsig_infer.tables.columns import listed
from cogsig_infer.words import offsets_of
from cogsig_kernels.fixations import COUNTS, OUTSIDE, TIMES, word_measures
from cogsig_kernels.jit import Doubles, Flags, Ints

MAX_WORDS = 50_000_000


def read_fixation_report(
    opened: Input, file_reader: str, stimuli: Stimuli | None, options: PrepareOptions
) -> Trials:
    table, reading, notes = opened.table, opened.options, opened.options.notes
    if stimuli is None:
        raise CogsigError(
            f"{table.source} has a row for each fixation, so skipped words are not in it.\n"
            "Give every word of its texts with --words FILE, such as an interest-area report."
        )
    stimuli.require_columns(opened)
    kept = [table.require(name) for name in reading.keep if not stimuli.has(name)]
    roles = stimuli.in_the_same_terms(opened.roles)
    chunk = reports.read_rows(roles, kept)
    _require_fixated_words(chunk, roles)
    duration = str(roles.duration)
    if (untimed := np.nan_to_num(chunk.numbers(duration)) == 0).any():
        notes.omit("fixation", "without a duration", table.source, int(untimed.sum()))
        chunk = chunk.filter(~untimed)
    if not len(chunk):
        raise CogsigError(f"{table.source}: no fixation has a duration.")
    roles, texts = stimuli.for_report(chunk, roles)
    roles, arrangement = repairs.settled(chunk, roles, notes)
    keys, trial_of_row, order = reports.in_trials(chunk, roles, arrangement, file_reader)
    if "reader" not in roles and not reading.readers_by_file:
        raise _no_reader(chunk, roles, keys)
    recording = Recording(chunk, trial_of_row, keys.readers, reading.as_recorded)
    # `simulate` writes milliseconds, and counts readers from 0. A fast one's look like samples.
    units = reading.units or ("ms" if texts.as_simulated and "0" in keys.readers else None)
    # Any fixation lasts about as long as a first one.
    checked = checked_values(recording, {"FFD": duration}, declared_units(["FFD"], units))
    durations = checked.pop("FFD") * reports.milliseconds_in(reading.units)
    text_of_trial, rows = find_targets(chunk, roles, keys, trial_of_row, texts, notes)
    notes.understand(opened.source, f"{kind_of(roles)} ({roles.described()})")

    words = texts.trials
    if options.level == "region" or (options.level is None and "region" in words.kept):
        words, region_of_word = in_regions(words)
        rows = np.where(rows == OUTSIDE, OUTSIDE, region_of_word[rows])
        notes.understand(opened.source, "measured by region")
    elif options.level is None and "region" in roles:
        notes.add(f"Words were measured, since {words.source} has no region column.")
    found = np.flatnonzero(text_of_trial >= 0)
    firsts, lengths = (own[text_of_trial[found]] for own in (words.offsets, np.diff(words.offsets)))
    if lengths.sum() > MAX_WORDS:
        raise CogsigError(f"{table.source}: its trials hold over {MAX_WORDS:,} words, the limit.")
    offsets, shifts = offsets_of(lengths), np.zeros(len(text_of_trial), np.int64)
    shifts[found] = offsets[:-1] - firsts
    order = order[text_of_trial[trial_of_row[order]] >= 0]
    first_rows = order[ids.run_offsets(trial_of_row[order])[:-1]]
    kept_cells = {name: ids.labels(chunk, name).take(first_rows) for name in kept}
    order = order[_within(durations[order], options.limits, table.source, notes)]
    notes.omit("fixation", "on no word", table.source, int((rows[order] == OUTSIDE).sum()))
    if roles.program == "popEye":  # Its runs go on across a fixation off the text.
        order = order[rows[order] != OUTSIDE]
    trials, rows, durations = trial_of_row[order], rows[order], durations[order]
    del chunk, recording, trial_of_row, order  # The measures are the largest arrays of all.
    fixated = np.where(rows == OUTSIDE, OUTSIDE, rows + shifts[trials])
    trials = ids.run_offsets(trials)
    measures = measured_words(fixated, durations, trials, int(offsets[-1]))
    fixations = (fixated, durations) if options.keeps_fixations else None
    del fixated, durations

    keys, rows, copies = keys.take(found), rows_of(firsts, lengths), text_of_trial[found]
    columns = {name: own.take(rows) for name, own in words.kept.items()}
    columns |= {
        n: replace(own, codes=np.repeat(own.codes, lengths)) for n, own in kept_cells.items()
    }
    for name in [name for name in columns if name != "region" and name not in roles.groups]:
        if (amounts := reports.as_amounts(columns[name])) is not None:
            measures[name] = amounts
            del columns[name]
    borrowed = words.named_texts and not roles.text_ids
    return Trials(
        table.source,
        kind_of(roles),
        readers=keys.readers,
        names=[words.names[text] for text in copies.tolist()] if borrowed else keys.names,
        offsets=offsets,
        words=words.words.take(rows),
        places=words.places[rows],
        sentences=None if words.sentences is None else words.sentences[rows],
        measures=measures,
        named_texts=words.named_texts or bool(roles.text_ids),
        worded=words.worded,
        kept=columns,
        groups={name: own.take(copies) for name, own in words.groups.items()} | keys.groups(roles),
        spare=keys.spare(roles),
        columns={role: name for name, role in roles.in_use.items()},
        fixations=fixations,
    )


def measured_words(fixated: Ints, durations: Doubles, trials: Ints, words: int) -> Measures:
    """Each reader's measures for each word, by name. The arguments are `word_measures`'."""
    times, counts = word_measures(fixated, durations, trials, words)
    measures = dict(zip((*TIMES, *COUNTS), (*times, *counts), strict=True))
    return measures | {"fixProp": np.sign(measures["nFix"])}


def _require_fixated_words(chunk: Chunk, roles: Roles) -> None:
    """Any column that counts up could pass for the word's number, so none is suggested."""
    repairs.refuse_numbers_as_words(chunk, roles)
    if "word_id" not in roles:
        raise CogsigError(
            f"{chunk.source}: no column says which word was fixated; it has "
            f"{listed(roles.table.names)}.\nIf one holds that word's number, name it with --column "
            f"word_id=NAME. cogsig does not map coordinates to words: see {OTHER_TOOLS}."
        )


def _no_reader(chunk: Chunk, roles: Roles, keys: TrialKeys) -> CogsigError:
    """Unlike words, fixations of several readers would add up without a trace."""
    names = [name for name in repairs.possible_ids(chunk, roles) if name in keys.values]
    own = column_option("reader", names[0] if len(names) == 1 else "NAME")
    perhaps = f" (perhaps {listed(names)})" if len(names) > 1 else ""
    return CogsigError(
        f"{chunk.source} has fixations, and no column names their reader.\nIf one does, give "
        f"{own}{perhaps}; if each file is one reader's, --readers-by-file."
    )


def _within(durations: Doubles, limits: tuple[float, float], source: str, notes: Notes) -> Flags:
    shortest, longest = limits
    short, long = durations < shortest, durations > longest
    notes.omit("fixation", f"shorter than {shortest:g} ms", source, int(short.sum()))
    notes.omit("fixation", f"longer than {longest:g} ms", source, int(long.sum()))
    return ~(short | long)

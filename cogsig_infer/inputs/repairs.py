"""The one search for what would mend a table that fails the check.

The data can show that a table is not understood yet, and which columns bear on that. Only the user
can say what those columns mean. So cogsig itself only ever takes a role away from a column that
had it by name. Anything else it offers as an option, which has just passed the check.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from cogsig_infer.arrays import from_list
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs import doubts, ids
from cogsig_infer.inputs.keys import Arrangement, Fault, check, keys_and_places
from cogsig_infer.inputs.roles import Roles, column_option, option
from cogsig_infer.notes import Notes
from cogsig_infer.tables import Chunk
from cogsig_infer.tables.columns import listed
from cogsig_infer.tables.numbers import numbers_among
from cogsig_infer.words import ends_sentence
from cogsig_kernels.jit import Flags

_SAMPLE_ROWS = 50_000
"""Columns are tried on this many rows. What is then offered has passed on all of them."""
_MOST_CANDIDATES, _MOST_MISSING_IDS, _MOST_LABELS = 12, 3, 3
_SLACK = 1.25
"""Where some rows are missing, there are a few more trials than copies of any one word."""
_NAME_AN_ID = "name the column that tells them apart, as in --column reader=NAME or text_id=NAME"


def settled(chunk: Chunk, roles: Roles, notes: Notes) -> tuple[Roles, Arrangement]:
    """The roles with which these rows pass the check, and how the rows are then arranged."""
    doubts.refuse_stray_cell(chunk, roles)
    roles = _without_false_keys(chunk, roles, notes)
    try:
        _refuse_unused_numbering(chunk, roles)
        arrangement = check(chunk, roles)
    except Fault as fault:
        return settled(chunk, _repaired(chunk, roles, fault, notes), notes)
    if name := doubts.parallel_recordings(chunk, roles, arrangement.order):
        raise CogsigError(
            f"{chunk.source}: trials go through their words once for each value of {name}.\n"
            + choices(chunk, roles, [name])
        )
    doubts.refuse_scrambled_rows(chunk, roles, arrangement.order, arrangement.offsets)
    _note_ids_alike_but_for_case(chunk, roles, notes)
    return roles, arrangement


def passes(chunk: Chunk, roles: Roles) -> bool:
    try:
        check(chunk, roles)
    except Fault:
        return False
    return True


def _repaired(chunk: Chunk, roles: Roles, fault: Fault, notes: Notes) -> Roles:
    """Roles that get past a fault, where cogsig may choose them itself. Otherwise it refuses."""
    if roles.is_wordless and (word := word_option(chunk, roles)):
        raise CogsigError(f"{fault}\n{word}")
    if name := fault.column:
        return _without_bad_column(chunk, roles, name, fault, notes)
    names, lenient = telling_apart(chunk, roles, fault.row), replace(roles, may_repeat=True)
    if names:
        raise CogsigError(
            f"{fault} Such rows differ in {listed(names)}.\n{choices(chunk, roles, names)}"
        )
    if not (roles.single_readers or roles.is_wordless) and passes(chunk, lenient):
        notes.add(
            f"{chunk.source}: some sentences come again with the same ids. Each is read anew."
        )
        return lenient
    if roles.place or roles.is_wordless:
        raise CogsigError(f"{fault}\nDrop repeated rows, or {_NAME_AN_ID}.")
    number = f"name the column that numbers them with --column {roles.place_role}=NAME"
    raise CogsigError(f"{fault}\nSort the rows, or {number}, or {_NAME_AN_ID}.")


def _without_bad_column(chunk: Chunk, roles: Roles, name: str, fault: Fault, notes: Notes) -> Roles:
    """A column whose cells cannot be its ids loses its role. A few such cells are a mistake."""
    role, cells = roles.in_use[name], ids.id_labels(chunk, name)
    bad = np.isnan(chunk.numbers_or_nan(name)) if name == roles.place else cells.among(*ids.MISSING)
    # Sentences can also be found by their punctuation, so a patchy column of them is no loss.
    dispensable = bad.mean() > 0.5 or (role == "sentence_id" and roles.place is not None)
    without = replace(roles, may_repeat=False).ignoring(name)
    if dispensable and not roles.is_named(name) and passes(chunk, without):
        notes.set_aside(chunk.source, name, f"{fault} So it is not taken as the {role}.")
        return without
    advice = "Fix the cell"
    if (where := _without_rows(chunk, roles, name, bad)) and not bad.all():
        advice += f" or, to leave such rows out, give {where}"
    raise CogsigError(f"{fault} {advice}.")


def _without_rows(chunk: Chunk, roles: Roles, name: str, rows: Flags) -> str | None:
    """The filter that leaves out these rows, if they have only a few values in the column."""
    values = list(dict.fromkeys(ids.id_labels(chunk, name).take(rows).cells()))
    if len(values) > _MOST_LABELS or not passes(chunk.filter(~rows), roles):
        return None
    return option("where", f"{name}!={','.join(values)}")


def _refuse_unused_numbering(chunk: Chunk, roles: Roles) -> None:
    """The order of rows stands in for a place only if no column's numbers speak against it."""
    if not (found := doubts.unused_numbering(chunk, roles)):
        return
    (name, row), role = found, roles.place_role
    numbered, unnumbered = roles.naming(role, name), np.isnan(chunk.numbers_or_nan(name))
    given = column_option(role, name)
    if unnumbered.any():
        where = _without_rows(chunk, roles, name, unnumbered)
        advice = f"To leave such rows out, give {where}." if where else "Fix or drop such rows."
    elif passes(chunk, numbered):
        advice = f"If it does number them, give {given}."
    elif names := telling_apart(chunk, numbered, row):
        advice = choices(chunk, numbered, names, given + " ")
    else:
        advice = "Drop any repeated rows."
    raise chunk.error(
        row,
        f"{name} seems to number the {'fixations' if roles.duration else 'words'}, but here it is "
        f"{chunk.strings(name)[row].as_py()[:40]!r}.\n{advice} To take the rows as they stand, "
        f"give {column_option(role, '')}.",
    )


def _without_false_keys(chunk: Chunk, roles: Roles, notes: Notes) -> Roles:
    """A column that is only named like an id, such as `source`, may change inside sentences."""
    groups = roles.groups.values()
    suspects = [name for name in roles.passage_key if name in groups or not roles.is_named(name)]
    for name in suspects if len(chunk) and not roles.is_wordless else ():
        # A condition that is given word by word still keeps those words from being pooled.
        without = replace(roles, by_word=(*roles.by_word, name))
        without = without if name in groups else roles.ignoring(name)
        if _cuts_sentences(chunk, without, name) and passes(chunk, without):
            if name not in groups:
                role = roles.in_use[name]
                why = f"{name} changes inside sentences, so it is not taken as the {role}."
                mend = f"If it is that, give {column_option(role, name)}."
                notes.set_aside(chunk.source, name, f"{chunk.source}: {why} {mend}")
            return _without_false_keys(chunk, without, notes)
    return roles


def _cuts_sentences(chunk: Chunk, without: Roles, name: str) -> bool:
    """Whether a column mostly changes where, by all other signs, the reading just goes on."""
    without, groups = replace(without, may_repeat=False), without.groups.values()
    try:
        chunk = _sample(chunk, without)
        if without.duration:  # Trials often begin or end off the text, which shows nothing.
            chunk = chunk.filter(~np.isnan(chunk.numbers_or_nan(without.require("word_id"))))
        arrangement = check(chunk, without)
    except Fault:
        return False
    chunk = chunk if arrangement.order is None else chunk.take(arrangement.order)
    cells = ids.id_labels(chunk, name)
    inside = ids.changes(cells.codes)
    if name not in groups:  # An empty id is a fault of its own, which the check names.
        inside &= ~ids.changes(cells.among(*ids.MISSING))
    inside[arrangement.offsets[:-1]] = False
    if not len(rows := np.flatnonzero(inside)):
        return False
    if without.duration:
        # A new trial takes the eyes back to the start of a text.
        numbers = chunk.numbers_or_nan(without.require("word_id"))
        places = ids.grouped(ids.key_hashes(chunk, without.key), numbers)
        if name in groups and ids.distinct_rows(places, cells.codes) > ids.distinct_rows(places):
            return False  # It is no property of the fixated word, so it divides the trial.
        return bool(np.mean(numbers[rows] > numbers[rows - 1] / 2) > 0.5 and without.trial_key)
    words = chunk.strings(without.require("word"))
    goes_on = doubts.in_mid_sentence(words, rows)
    if without.place:
        goes_on &= np.diff(chunk.numbers(without.place))[rows - 1] == 1
    elif "sentence_id" not in without or len(rows) < len(chunk) / 3:
        return False  # Unnumbered stimuli need not have capitals and full stops.
    # A list of target words has neither sentences nor texts, once this column is set aside.
    has_sentences = without.all("sentence_id", "text_id", "trial") or ends_sentence(words).any()
    return bool(goes_on.mean() > 0.5 and has_sentences)


def _sample(chunk: Chunk, roles: Roles) -> Chunk:
    """The first words of all trials, or else the first rows."""
    if len(chunk) <= _SAMPLE_ROWS or not roles.get(roles.place_role):
        return chunk[:_SAMPLE_ROWS]
    places = chunk.numbers_or_nan(str(roles.place))
    some = np.nan_to_num(places[:: len(places) // 1000])
    highest = max(np.quantile(some, _SAMPLE_ROWS / len(places)), some.min() + 2)
    return chunk.take(np.flatnonzero(places <= highest)[: 4 * _SAMPLE_ROWS])


def telling_apart(chunk: Chunk, roles: Roles, row: int) -> list[str]:
    """The fewest spare columns with which the rows would pass the check. `row` is one at fault."""
    strict = replace(roles, may_repeat=False)
    keys = ids.key_hashes(chunk, roles.key)
    # Whole keys are sampled, so that rows which repeat stay together. That of `row` is among them.
    share = np.uint64(len(chunk) // _SAMPLE_ROWS + 1)
    sample = _sample(chunk.filter(keys % share == keys[row] % share), roles)
    keys, places = keys_and_places(sample, roles)
    if places is None:
        most_trials = len(sample) if roles.single_readers else len(sample) // 2
    else:  # Ids make as many trials of a key as it has copies of one place, and cut none up.
        trials, copies = ids.grouped(keys), ids.grouped(keys, places)
        needed = np.zeros(trials.max() + 1)
        np.maximum.at(needed, trials, np.bincount(copies)[copies])
        most_trials = int(_SLACK * needed.sum())
    columns = {name: ids.id_hashes(sample, name) for name in possible_ids(chunk, roles)}
    sizes = {name: ids.distinct_rows(keys, cells) for name, cells in columns.items()}
    fitting = [name for name in sizes if ids.distinct_rows(keys) < sizes[name] <= most_trials]
    # An id changes less often down the file than what describes a word.
    fitting.sort(key=lambda name: (sizes[name], ids.changes(columns[name]).sum()))
    for count in range(1, _MOST_MISSING_IDS + 1):
        for names in combinations(fitting[:_MOST_CANDIDATES], count):
            if ids.distinct_rows(keys, *(columns[name] for name in names)) > most_trials:
                continue
            ways = [strict.keeping_apart(*names)]
            # Only readers' unnumbered rows may be mingled, and readers have the same words.
            if places is None and count == 1 and _changes_wording(sample, roles, *names) is False:
                ways.append(strict.naming("reader", *names))
            if any(passes(sample, way) and passes(chunk, way) for way in ways):
                return list(names)
    return []


def possible_ids(chunk: Chunk, roles: Roles) -> Iterator[str]:
    """The spare columns that are no measures: their values recur, and have no fractions."""
    usable = ids.id_columns(chunk)
    for name in filter(usable.__contains__, roles.spare):
        values = ids.id_labels(chunk, name).values
        is_amount = np.sum(numbers_among(from_list(values)) % 1 > 0) > doubts.MOST_LEVELS
        if 2 * len(values) <= max(len(chunk), 4) and not is_amount:
            yield name


def choices(chunk: Chunk, roles: Roles, names: list[str], given: str = "") -> str:
    """What the user can say about columns that tell rows apart. Each choice follows `given`."""
    strict = replace(roles, may_repeat=False)
    wordings = {name: _changes_wording(chunk, strict, name, *names) for name in names}
    apart = "to keep {} values apart, " + given + " ".join(option("by", name) for name in names)
    if len(names) > 1:
        known = " ".join(column_option("text_id" if wordings[n] else "ROLE", n) for n in names)
        which = "" if all(wordings.values()) else " (ROLE is reader, text_id, condition or region)"
        return f"Say what they are, with {given}{known}{which}; {apart.format('their')}."
    [name], offers = names, []
    cells = ids.id_labels(chunk, name)
    # Unless its words say otherwise, a table that already names its texts is right about them.
    may_be_text = wordings[name] or (wordings[name] is None and not roles.text_ids)
    fitting = {
        "reader": not wordings[name],
        "text_id": may_be_text,
        "sentence_id": wordings[name] and "sentence_id" not in roles and not roles.duration,
        "trial": roles.single_readers and "trial" not in roles and roles.duration,
        "region": roles.is_wordless and not roles.place,
    }
    for role in filter(fitting.get, fitting):
        if passes(chunk, strict.naming(role, name)):
            meaning = role.removesuffix("_id")
            offers.append(f"if that is the {meaning}, give {given}{column_option(role, name)}")
        elif role == "reader" and len(cells.values) <= doubts.MOST_LEVELS:
            # Readers may be numbered anew in each group, so that it takes both columns to name one.
            both = [*roles.all(role), name]
            if passes(chunk, replace(strict, named={**strict.named, role: tuple(both)})):
                options = " ".join(column_option(role, column) for column in both)
                offers.append(f"if that is the reader's group, give {given}{options}")
    if passes(chunk, strict.keeping_apart(name)):
        offers.append(apart.format("its"))
    if not wordings[name]:
        commonest = cells.values[np.bincount(cells.codes).argmax()]
        offers.append(f"to keep one, {given}{option('where', f'{name}={commonest}')}")
    advice = "; ".join(offers) or _NAME_AN_ID
    return f"{advice[0].upper()}{advice[1:]}."


def _changes_wording(chunk: Chunk, roles: Roles, name: str, *others: str) -> bool | None:
    """Whether the rows that a column tells apart have other words.

    Readers, or two eyes, see the same words. Texts and sentences have different ones. None if the
    rows spell no words, or differ in a few only, as items do that were made from one pattern.
    `others` are more columns that tell rows apart.
    """
    # Each reader may have the texts in another order, so a trial's number does not name its text.
    if not (word := roles.get("word")) or ("trial" in roles and not roles.text_ids):
        return None
    keys = ids.key_hashes(chunk, [*roles.key, *(other for other in others if other != name)])
    words, cells = ids.id_hashes(chunk, word), ids.id_hashes(chunk, name)
    if number := roles.get("word_id"):
        places = ids.grouped(keys, ids.id_hashes(chunk, number))
        words_a_place = ids.distinct_rows(places, words) / ids.distinct_rows(places)
        differ, agree = words_a_place > _SLACK, words_a_place == 1
    else:  # If the words agree, each of them comes with about every value that its key has.
        values_a_word = ids.distinct_rows(keys, words, cells) / ids.distinct_rows(keys, words)
        values_a_key = ids.distinct_rows(keys, cells) / ids.distinct_rows(keys)
        differ, agree = values_a_word < _SLACK**2, values_a_word > values_a_key / _SLACK
    return differ if differ or agree else None


def ids_for_sentences(chunk: Chunk, roles: Roles) -> str:
    """The advice for a word table without any id: the columns whose runs could be its sentences."""
    keyed = {name: roles.naming("text_id", name) for name in possible_ids(chunk, roles)}
    runs = {name: ids.changes(ids.id_hashes(chunk, name)).sum() for name in keyed}
    # In runs of a row or two, a column describes the words.
    long = [name for name in sorted(keyed, key=runs.__getitem__) if 0 < runs[name] < len(chunk) / 2]
    for count in range(1, _MOST_MISSING_IDS + 1):
        for names in combinations(long[::-1][:_MOST_CANDIDATES], count):
            if passes(chunk, replace(roles, may_repeat=False).keeping_apart(*names)):
                return choices(chunk, roles, list(names))
    return "Name yours with --column sentence_id=NAME or --column text_id=NAME."


def refuse_numbers_as_words(chunk: Chunk, roles: Roles) -> None:
    """Some labs call the word's number `word`."""
    name = roles.get("word")
    if not name or roles.is_named(name) or len(chunk) < 3:
        return
    if np.isnan(chunk[:_SAMPLE_ROWS].numbers_or_nan(name)).mean() < 0.5:
        numbered = roles.naming("word_id", name)
        spelt = word_option(chunk, numbered, f"{column_option('word_id', name)} ")
        raise CogsigError(
            f"{chunk.source}: {name} holds numbers, and not words.\n"
            + (spelt or f"If it numbers the words, give {column_option('word_id', name)}.")
            + f" If those are the words, give {column_option('word', name)}."
        )


def word_option(chunk: Chunk, roles: Roles, given: str = "") -> str:
    """The advice to name a column of words, if one holds words of a language. Else empty."""
    names = [*roles.all("word_id"), *roles.spare]
    for name in filter(ids.id_columns(chunk).__contains__, names):
        if doubts.are_words(ids.labels(chunk[:_SAMPLE_ROWS], name)):
            return f"If {name} holds the words, give {given}{column_option('word', name)}."
    return ""


def _note_ids_alike_but_for_case(chunk: Chunk, roles: Roles, notes: Notes) -> None:
    for name in roles.key:
        if ids.are_whole_numbers(chunk, name):
            continue
        spellings = defaultdict(list)
        for value in ids.labels(chunk, name).values:
            spellings[value.casefold()].append(value)
        if alike := next((own for own in spellings.values() if len(own) > 1), None):
            notes.add(
                f"{chunk.source}: {name} has both {alike[0]} and {alike[1]}, which differ only by "
                "case. They are taken as two."
            )

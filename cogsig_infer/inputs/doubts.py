"""The named checks: signs of a misread table that the check of keys and places cannot see.

None of them gives a column a role. Each only stops the work, or says that there is cause to. Each
has its condition, an example, and the reason for its threshold.
"""

import re

import numpy as np
import pyarrow.compute as pc

from cogsig_infer.arrays import Strings, from_list, to_arrow, to_flags
from cogsig_infer.errors import CogsigError
from cogsig_infer.features.spelling import spell
from cogsig_infer.inputs import ids
from cogsig_infer.inputs.ids import Coded
from cogsig_infer.inputs.roles import Roles, column_option
from cogsig_infer.tables import Chunk
from cogsig_infer.tables.columns import listed
from cogsig_infer.text.language_detection import LanguageDetector
from cogsig_infer.text.lexicons import shipped_lexicon
from cogsig_infer.words import ends_sentence
from cogsig_kernels.jit import Flags, Hashes, Ints
from cogsig_kernels.spelling import ZIPF

MOST_LEVELS = 8
"""A column with more values than this is no factor of a usual design, nor a few labels."""
_SAMPLE_ROWS = 50_000
"""These checks ask what most rows do, which this many show."""
_DISPLAY_WORDS = (
    "ia|aoi|roi|region|area|rectangle|ellipse|freehand|interestarea|image|img|picture|pic|object|"
    "target|competitor|distractor|distracter|filler|cohort|rhyme|unrelated|background|quadrant|"
    "left|right|top|bottom|upper|lower|centre|center|face|eyes?|nose|mouth"
)
_AREA_NAME = re.compile(
    rf"(?i:.*\.(png|jpe?g|bmp|gif|tiff?|svg)|"
    rf"({_DISPLAY_WORDS})([\d -].*)?|.*[ -]({_DISPLAY_WORDS}))"
    r"|[\d.]+|\w*_\w+|[A-Za-z][a-z]+[A-Z]\w+"
)
"""What a programmer calls an area: `left dog`, `FIXATION_TRIGGER`, `topLeft`, `cat.png`."""


def over_and_over(keys: Hashes, cells: Hashes, may_repeat: bool) -> int | None:
    """A row, if unnumbered rows repeat within their key as no text or scanpath does.

    `we are off we are off` is two readers under one key. In prose, under a tenth of the runs of
    three words come again in their text; with two copies it is a quarter to a half. And a third of
    all words never repeat the word before, unless each has a row for every reader.
    """
    inside = np.flatnonzero(keys[2:] == keys[:-2])[:_SAMPLE_ROWS]
    if len(inside) < 4:
        return None
    first, second, third = cells[inside], cells[inside + 1], cells[inside + 2]
    if np.mean(first == second) > 1 / 3 and np.sum((first == second) & (second != third)) > 2:
        return int(inside[np.argmax(first == second)]) + 1
    runs = ids.grouped(keys[inside], first, second, third)
    again = np.delete(inside, np.unique(runs, return_index=True)[1])
    return int(again[0]) if len(again) >= len(inside) / 4 and not may_repeat else None


def unused_numbering(chunk: Chunk, roles: Roles) -> tuple[str, int] | None:
    """A spare column, and a row, if that column numbers the rows otherwise than they stand.

    `position` may go 6, 5, 4, 2, 1 because the words were sorted by spelling; or go 8, 9, `?`,
    where a row holds a question. A column numbers the rows if most of its steps are 1, as they
    stand or once sorted. Gaps leave out a fifth at most.
    """
    if roles.place or roles.place_role in roles.named or roles.is_wordless or not roles.spare:
        return None
    chunk = chunk[:_SAMPLE_ROWS]
    keys = ids.key_hashes(chunk, roles.key)
    order = np.argsort(keys, stable=True)
    inside = ~ids.changes(keys[order])[1:]
    goes_on = inside
    if not roles.duration and "sentence_id" not in roles:  # A count may start with each sentence.
        goes_on = inside & ~ends_sentence(chunk.strings(roles.require("word")))[order][:-1]
    for name in filter(ids.id_columns(chunk).__contains__, roles.spare if inside.any() else ()):
        numbers = chunk.numbers_or_nan(name)
        steps = np.diff(numbers[order])
        once_sorted = np.diff(numbers[np.lexsort([numbers, keys])])[inside]
        is_shuffled = np.mean(once_sorted == 1) > 0.8 and once_sorted.all()
        counts = np.mean(steps[inside] == 1) > 0.5 and np.mean(steps[inside] == 0) < 0.1
        # The numbers of the fixated words count up too, and may go back.
        if is_shuffled or (counts and not roles.duration):
            odd = (goes_on & (steps <= 0)) | (inside & np.isnan(numbers[order][1:]))
            if odd.any() and not (roles.duration and np.isnan(numbers).any()):
                return name, int(order[1:][odd].min())
    return None


def parallel_recordings(chunk: Chunk, roles: Roles, order: Ints | None) -> str | None:
    """A spare column, if trials of fixations go through their words once for each of its values.

    Both eyes may be recorded, with times that differ by a sample; or a text may be read again under
    a trial's number of unknown name. Then most fixated words of those trials have several values,
    which take turns or come in blocks. A flag that falls on fixations by chance does neither: it
    changes at half of the steps at most.
    """
    names = [name for name in roles.spare if roles.duration and name in ids.id_columns(chunk)]
    if not names:
        return None
    order = np.arange(len(chunk)) if order is None else order
    all_trials = ids.key_hashes(chunk, roles.key)[order]
    for name in names:
        varies = ids.changes(ids.id_hashes(chunk, name)[order]) & ~ids.changes(all_trials)
        rows = np.flatnonzero(np.isin(all_trials, all_trials[varies][:_SAMPLE_ROWS]))[:_SAMPLE_ROWS]
        if len(rows) and _repeats_words(chunk.take(order[rows]), roles, name):
            return name
    return None


def _repeats_words(chunk: Chunk, roles: Roles, name: str) -> bool:
    trials, cells = ids.key_hashes(chunk, roles.key), ids.id_hashes(chunk, name)
    words = ids.grouped(trials, ids.key_hashes(chunk, roles.all("sentence_id", "word_id")))
    inside, parts = ~ids.changes(trials), ids.distinct_rows(trials, cells)
    values = np.bincount(words[np.unique(ids.grouped(words, cells), return_index=True)[1]])
    turns = np.sum(ids.changes(cells) & inside)
    in_blocks = turns <= parts - ids.distinct_rows(trials)
    is_even = np.median(np.bincount(ids.grouped(trials, cells))) >= 3
    # A word's letter also takes turns, but most words then have few of the trial's values.
    has_all = np.median(values) >= parts / ids.distinct_rows(trials) / 2
    take_turns = turns > 0.65 * inside.sum() and has_all
    return bool(np.mean(values > 1) > 0.5 and is_even and (in_blocks or take_turns))


def refuse_scrambled_rows(chunk: Chunk, roles: Roles, order: Ints | None, offsets: Ints) -> None:
    """Unnumbered recordings must look like reading.

    Readers go back on a fifth of their saccades, and shuffled fixations on half. In text, most
    words after a full stop have a capital; in shuffled words, no more than any others do.
    """
    if roles.place or not roles.single_readers or roles.is_wordless or len(chunk) < 2:
        return
    chunk = chunk[:_SAMPLE_ROWS] if order is None else chunk.take(order[:_SAMPLE_ROWS])
    inside = ~np.isin(np.arange(1, len(chunk)), offsets)
    if roles.duration:
        steps = np.diff(chunk.numbers_or_nan(roles.require("word_id")))[inside]
        steps = steps[np.abs(steps) > 0]
        scrambled = len(steps) >= 30 and np.mean(steps < 0) > 0.42 < np.mean(np.abs(steps) > 1)
    else:
        words = chunk.strings(roles.require("word"))
        capital, after_stop = _opens_sentence(words), ends_sentence(words)[:-1] & inside
        has_capitals = after_stop.sum() >= 10 and capital.mean() >= after_stop.mean() / 2
        scrambled = has_capitals and capital[1:][after_stop].mean() < min(2 * capital.mean(), 0.6)
    if scrambled and roles.place_role not in roles.named:
        raise CogsigError(
            f"{chunk.source}: its rows are not in reading order. Sort them, or name the column "
            f"that numbers them with --column {roles.place_role}=NAME."
        )


def refuse_stray_cell(chunk: Chunk, roles: Roles) -> None:
    """One `#REF!` in a column of numbers would make its row a trial, and the rest a rereading.

    Where keys have under four rows each, a single row may well be one.
    """
    names = [*roles.passage_key, *(roles.all("region") if roles.is_wordless else ())]
    for name in names if roles.place or roles.is_wordless else ():
        if ids.are_whole_numbers(chunk, name):
            continue
        cells = ids.id_labels(chunk, name)
        odd = [value for value in cells.values if not value.isdecimal()]
        rows = np.flatnonzero(cells.among(*odd[:2]))
        if len(rows) == 1 < len(cells.values) < len(cells) / 4:
            raise chunk.error(rows[0], f"{name} is {odd[0]!r} here alone. Fix the cell.")


def rotates(levels: Ints, readers: Ints, texts: Ints) -> bool:
    """Whether a column rotates through texts and readers as a condition does in a Latin square.

    There, readers come in lists: two readers have the same level in every text, or in none. The
    column rotates if chance would give so many such pairs less than once in a hundred times, and
    they exceed chance by a tenth of all pairs. Each argument has an item for each trial.
    """
    compared = 200  # So many readers and texts show any design, and bound the time that it takes.
    if len(np.unique(readers)) >= 4:  # Fillers have one level. With fewer, so do texts by chance.
        firsts = np.unique(ids.grouped(texts, levels), return_index=True)[1]
        varied = (np.bincount(texts[firsts]) > 1)[texts]
        levels, readers, texts = levels[varied], readers[varied], texts[varied]
    texts = ids.grouped(texts)
    levels, readers, texts = (own[texts < compared] for own in (levels, readers, texts))
    square = np.full((readers.max() + 1, texts.max() + 1), -1)
    square[readers, texts] = levels
    square = square[(square >= 0).any(axis=1)][:compared]
    commonest = [np.unique(own[own >= 0], return_counts=True)[1] for own in square]
    if np.median([counts.max() / counts.sum() for counts in commonest]) > 0.75:
        return False  # It describes the reader, or is mostly the same, as answers are right.
    one, other = np.triu_indices(len(square), 1)
    both = (square[one] >= 0) & (square[other] >= 0)
    shared, agreed = both.sum(axis=1), (both & (square[one] == square[other])).sum(axis=1)
    if not (compared_pairs := shared > 1).any():
        return False
    shared, agreed = shared[compared_pairs], agreed[compared_pairs]
    chance = np.sum((np.bincount(levels) / len(levels)) ** 2)
    found = np.clip(np.mean((agreed == shared) | (agreed == 0)), 1e-9, 1 - 1e-9)
    expected = np.clip(np.mean(chance**shared + (1 - chance) ** shared), 1e-9, 1 - 1e-9)
    # Chernoff's bound on the chance of so many pairs.
    surprise = found * np.log(found / expected) + (1 - found) * np.log((1 - found) / (1 - expected))
    return bool(found > expected + 0.1 and len(shared) * surprise > np.log(100))


def refuse_other_areas(roles: Roles, areas: Coded, offsets: Ints) -> None:
    """Interest areas must be words, not characters or parts of a picture.

    Even in Chinese, about half of all words have several characters, so nine in ten single ones
    are no words. A dozen such areas rule out a short list of letters. Other areas are taken for
    words if the user has named their column so. `offsets` are the trials'.
    """
    source, column = roles.table.source, roles.require("word")
    counts = np.bincount(areas.codes, minlength=len(areas.values)).tolist()
    used = {label: n for label, n in zip(areas.values, counts, strict=True) if n and label}
    last = areas.take(offsets[1:] - 1).strings()

    def share(pattern: re.Pattern[str]) -> float:
        fitting = (n for label, n in used.items() if len(label) < 100 and pattern.fullmatch(label))
        return sum(fitting) / sum(used.values())

    advice = f"If they name regions of a text, give {column_option('region', column)}."
    if not used.keys() - {"."}:
        kind, advice = "unlabelled, as picture regions are", ""
    elif share(re.compile(r".\W*")) > 0.9 and len(areas) >= max(12, 4 * len(last)):
        kind, advice = "single characters", ""
    elif roles.is_named(column) or ends_sentence(last).mean() > 0.5:
        return
    elif share(_AREA_NAME) > 0.6:
        kind = "numbers or picture regions"
    elif len(used) <= MOST_LEVELS and len(last) >= 20 and len(areas) == len(last) * len(used):
        kind = "picture regions, the same few in every trial"
    else:
        return
    examples = f" ({listed(list(used), 4)})" if used else ""
    raise CogsigError(
        f"{source}: its interest areas are {kind}{examples}, not words.\n"
        f"Export it with areas that are labelled with their words. {advice}".strip()
    )


def is_wide(names: list[str]) -> bool:
    """Whether a table has a column for each region: three or more such as `R1`, `R2`, `R3`."""
    numbered = (re.fullmatch(r"(\D+)\d+", name) for name in names)
    stems = [found[1] for found in numbered if found]
    return any(stems.count(stem) >= 3 for stem in stems)


def holds_tokens(chunk: Chunk, text: str, sentence_id: str) -> bool:
    """Whether a column called `text` has a token in each cell, as spaCy's tables do.

    Then most rows share their sentence's id with the row above, nine in ten cells have no space,
    and few end a sentence. A longer stretch of a script such as Chinese may be a whole sentence.
    """
    if not ({text, sentence_id} <= {*ids.id_columns(chunk)} and repeats(chunk, sentence_id)):
        return False
    cells = chunk.strings(text)
    single = to_flags(pc.match_substring_regex(cells, r"^(?:[!-\x{7ff}]{1,24}|\S{1,4})$"))
    return bool(single.mean() > 0.9 and ends_sentence(cells).mean() < 0.5)


def repeats(chunk: Chunk, name: str) -> bool:
    """Whether most cells of a column are the same as the one above."""
    return bool(ids.changes(ids.id_hashes(chunk, name)).sum() < (len(chunk) - 1) / 2)


def are_words(cells: Coded) -> bool:
    """Whether a column holds words of a language, and not ids or a few labels such as `north`.

    Its values are many, or nearly all different, and two thirds of them are in the lexicon.
    """
    words = [value for value in cells.values[:1000] if not re.search(r"[\d_]|\s.*\s", value)]
    many = len(cells.values) > min(MOST_LEVELS, len(cells) * 0.6)
    if not many or len(words) < max(len(cells.values[:1000]) / 2, 2):
        return False
    language = LanguageDetector().of_document(from_list(words))
    zipfs = spell(from_list(words), shipped_lexicon(language)).values[:, ZIPF]
    return bool(np.mean(zipfs > 0) > 2 / 3)


def in_mid_sentence(words: Strings, rows: Ints) -> Flags:
    """For some rows of a word table, whether they follow no full stop and have no capital."""
    before, here = (words.take(to_arrow(at)) for at in (rows - 1, rows))
    return ~(ends_sentence(before) | _opens_sentence(here))


def _opens_sentence(words: Strings) -> Flags:
    return to_flags(pc.match_substring_regex(words, r"""^["'“‘«(\[¿¡]*\p{Lu}"""))

"""Which trials are readings of the same text. Ids may differ by reader, so wording decides."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from cogsig_infer.notes import Notes
from cogsig_infer.recordings.trials import SENTENCE_STEP, Trials, spelling_codes

_MOST_CANDIDATES = 50
"""How many texts are tried for each clue to where an incomplete trial belongs."""


@dataclass
class Copy:
    """The trials that have exactly the same words in the same places."""

    words: dict[int, int]
    """The code of the word at each place."""
    trials: list[tuple[int, int]] = field(default_factory=list)
    """Each is a file's number and a trial's number in it."""
    names: dict[str, None] = field(default_factory=dict)


@dataclass
class Version:
    """A text as divided and numbered in some trials, not all of which need have every word."""

    words: dict[int, int]
    copies: list[Copy]

    @property
    def codes(self) -> tuple[int, ...]:
        return tuple(self.words[place] for place in sorted(self.words))

    @property
    def trials(self) -> list[tuple[int, int]]:
        return [trial for copy in self.copies for trial in copy.trials]


def match_texts(
    files: Sequence[Trials], groups: Sequence[Mapping[int, Hashable]], notes: Notes
) -> list[list[Version]]:
    """For each text, its versions that agree word for word, in order of first appearance.

    `groups` has each file's usable trials. Those of different groups are never one text.
    """
    vocabulary: dict[str, int] = {}
    by_group = _copies(files, groups, vocabulary)
    spellings = list(vocabulary)
    texts = [text for copies in by_group for text in _texts(copies, files, spellings, notes)]
    return sorted(texts, key=lambda versions: min(min(v.trials) for v in versions))


def _texts(
    copies: list[Copy], files: Sequence[Trials], spellings: list[str], notes: Notes
) -> list[list[Version]]:
    by_wording: dict[str, dict[tuple[int, ...], list[Version]]] = defaultdict(dict)
    for version in _completed(copies, files, notes):
        codes = version.codes
        wording = "".join([spellings[code] for code in codes]).replace(" ", "")
        by_wording[wording].setdefault(codes, []).append(version)
    texts = []
    for divisions in by_wording.values():
        # Most readers win; in a tie, the division that cuts fewer words in two.
        usual = max(divisions, key=lambda codes: (_size(divisions[codes]), -len(codes)))
        texts.append(divisions.pop(usual))
        for codes, versions in divisions.items():
            at = next(
                at for at, pair in enumerate(zip(codes, usual, strict=False)) if len({*pair}) > 1
            )
            difference = f"word {at + 1} is {spellings[codes[at]]!r}, not {spellings[usual[at]]!r}"
            for file, trial in (trial for version in versions for trial in version.trials):
                reason = "divided into words unlike other readers' copies"
                files[file].leave_out(trial, reason, notes, f": {difference}")
    return texts


def _size(versions: list[Version]) -> int:
    return sum(len(version.trials) for version in versions)


def _copies(
    files: Sequence[Trials], groups: Sequence[Mapping[int, Hashable]], vocabulary: dict[str, int]
) -> list[list[Copy]]:
    by_group: dict[Hashable, dict[bytes, Copy]] = defaultdict(dict)
    for number, (file, trials) in enumerate(zip(files, groups, strict=True)):
        pairs = np.column_stack(
            [file.places.astype(np.int64), spelling_codes(file.words, vocabulary)]
        )
        offsets = file.offsets.tolist()
        for trial, group in trials.items():
            copies, rows = by_group[group], pairs[offsets[trial] : offsets[trial + 1]]
            if (copy := copies.get(key := rows.tobytes())) is None:
                copy = copies[key] = Copy(dict(zip(*rows.T.tolist(), strict=True)))
            copy.trials.append((number, trial))
            copy.names[file.names[trial]] = None
    return [list(copies.values()) for copies in by_group.values()]


def _completed(copies: list[Copy], files: Sequence[Trials], notes: Notes) -> list[Version]:
    """Join trials that lack some rows to the text that they agree with in all the rest."""
    versions: list[Version] = []
    by_name: dict[str, list[int]] = defaultdict(list)
    by_word: dict[tuple[int, int], list[int]] = defaultdict(list)
    first_place = min(next(iter(copy.words)) for copy in copies)
    nameless = [
        not files[copy.trials[0][0]].named_texts and _has_gaps(copy, first_place) for copy in copies
    ]
    index_words = any(nameless)
    for at in sorted(range(len(copies)), key=lambda at: -len(copies[at].words)):
        copy = copies[at]
        clues = [by_name[name] for name in copy.names]
        if nameless[at]:
            clues += sorted(filter(None, map(by_word.get, copy.words.items())), key=len)[:5]
        fitting = list(_fitting(copy, clues, versions, files[0].worded))
        if len(fitting) > 1 and len({versions[number].codes for number in fitting}) > 1:
            for file, trial in copy.trials:
                files[file].leave_out(trial, "with rows missing, fitting several texts", notes)
            continue
        number = fitting[0] if fitting else len(versions)
        if not fitting:
            versions.append(Version({}, []))
        version = versions[number]
        for name in copy.names:
            if number not in by_name[name][:_MOST_CANDIDATES]:
                by_name[name].append(number)
        for word in copy.words.items() - version.words.items() if index_words else ():
            by_word[word].append(number)
        version.words.update(copy.words)
        version.copies.append(copy)
    return versions


def _has_gaps(copy: Copy, first_place: int) -> bool:
    steps = (later - earlier for earlier, later in pairwise([first_place - 1, *copy.words]))
    return any(1 < step < SENTENCE_STEP // 2 for step in steps)


def _fitting(
    copy: Copy, clues: list[list[int]], versions: list[Version], worded: bool
) -> Iterator[int]:
    """The versions that contradict none of a copy's words, and have at least half of them.

    Without words, the item's id has the last say.
    """
    for number in dict.fromkeys(n for clue in clues for n in clue[:_MOST_CANDIDATES]):
        words = versions[number].words
        agrees = all(words.get(place, code) == code for place, code in copy.words.items())
        if agrees and 2 * len(copy.words.keys() & words.keys()) >= len(copy.words) * worded:
            yield number

"""Which column plays which part. A role comes from a column's name, or from the user."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from cogsig_infer.errors import CogsigError
from cogsig_infer.measures import BANDS, ERPS, GAZE, MEASURES, WINDOWS
from cogsig_infer.tables import Table, find_column, plain_name
from cogsig_infer.tables.columns import listed

Columns = Mapping[str, str | Sequence[str] | None]
"""The user's own column for a role or a measure, as in `--column word=token`. An empty name takes
the role away. `text` may be a path into nested records, such as `messages[].content`."""
Named = Mapping[str, tuple[str, ...]]
"""`Columns`, once checked. The name `""` stands for "none of the usual columns"."""

READER_COUNT = "n_readers"
"""The column by which a table that `prepare` pooled is known."""
CONDITION = "condition"

ROLES: dict[str, tuple[str, ...]] = {
    "word": ("CURRENT_FIX_INTEREST_AREA_LABEL", "IA_LABEL", "ia", "word", "token", "AOI_string"),
    "text": ("text", "sentence"),
    "sentence_id": (
        *("sentence_id", "sent_id", "sentnum", "sentence_number"),
        *("sent_nr", "Sentence #", "sent_index_in_text", "sentence_index"),
    ),
    "word_id": (
        *("CURRENT_FIX_INTEREST_AREA_ID", "CURRENT_FIX_INTEREST_AREA_INDEX", "IA_ID", "ianum"),
        *("WORD_ID_WITHIN_TRIAL", "word_id", "wordnum", "word_index", "word_number", "aoi"),
    ),
    "id": ("id", "text_id"),
    "text_id": (
        *("unique_paragraph_id", "text_id", "source", "doc_id", "doc", "document_id", "document"),
        *("paragraph_id", "passage_id", "story_id", "article_id"),
        *("item_id", "item", "stimulus", "stimulus_id", "frame_id", "media"),
    ),
    "reader": (
        *("reader", "reader_id", "subject", "subject_id", "subid", "participant"),
        *("participant_id", "subj", "sub", "subj_id", "PP_NR"),
        *("RECORDING_SESSION_LABEL", "DATA_FILE"),
    ),
    "trial": ("TRIAL_INDEX", "trialnum", "trial_id", "trial", "page", "page_id"),
    "session": ("RECORDING_SESSION_LABEL", "session", "session_id"),
    CONDITION: ("cond", "condition"),
    "region": ("region", "region_id"),
    "duration": ("CURRENT_FIX_DURATION", "fixation_duration", "fix_duration", "fix_dur"),
    "fixation_id": (
        *("CURRENT_FIX_INDEX", "fixid", "fixation_id", "fixation_index", "fix_index"),
        *("CURRENT_FIX_START", "fixation_start", "onset", "start_time"),
    ),
    "electrode": ("electrode", "channel"),
    # Only the user can give this role, as a column called `language` may well say `Python`.
    "language": (),
}
"""Each role's usual names, the likeliest first. Data Viewer's are in capitals."""
RECORDED = tuple(name for name in GAZE if MEASURES[name].first_pass or not MEASURES[name].sources)
"""The measures of gaze that a report may hold. The others are derived from them."""
_NAMES = ROLES | {name: measure.names for name, measure in MEASURES.items()}
_NAMES |= {name: _NAMES[name][::-1] for name in ("skip", "regOut")}
"""In popEye's tables the plain names are of any pass, and `firstrun.skip` is the one meant."""
_EVERY_USUAL = ("text_id", "trial", "session")
"""All the columns with such a role's usual names play it, as a text may have a part and a page."""
SEVERAL = ("text", "reader", *_EVERY_USUAL)
"""The roles for which the user may name several columns."""
_PROGRAMS: dict[str, list[tuple[str, ...]]] = {
    "Data Viewer": [("IA_LABEL",), ("IA_ID",), ("CURRENT_FIX_DURATION",)],
    "popEye": [("firstrun.dur",), ("firstfix.dur",), ("fixid", "subid")],
}
"""A program wrote a table if that has all the columns of one of its entries. Many labs have a
`fixid` of their own, so that name alone shows nothing."""
_A_PROGRAMS_MEASURE = re.compile(
    r"IA_|(CURRENT|NEXT|PREVIOUS)_(FIX|SAC)_|(firstrun|firstfix|singlefix|ia|sac)\.\w"
    r"|[A-Z]+_[tabg][12]$"
)
"""Such columns are no ids, and a report may have hundreds."""


@dataclass(frozen=True)
class Roles:
    """A table's column for each role, and from those its key and its place.

    The key is the ids that a trial's or a sentence's rows share. The place is a row's position
    among those rows: the number of its word or fixation. `keys.py` checks both against the rows.
    """

    table: Table
    named: Named = field(default_factory=dict)
    """What the user said, as the table spells it. It wins, and frees a column of other roles."""
    ignored: tuple[str, ...] = ()
    """Columns that play no role, whatever their names."""
    by: tuple[str, ...] = ()
    """Columns whose groups are kept apart, as conditions are."""
    by_word: tuple[str, ...] = ()
    """Conditions and groups that change from word to word, and so are no part of the key."""
    has_words_file: bool = False
    """Whether the user gave a file of words, and so expects fixations."""
    single_readers: bool = False
    """Whether the values are single readers', which are to be pooled."""
    may_repeat: bool = False
    """Whether a sentence's ids may come again, as they do in files that were put end to end."""

    def __contains__(self, role: str) -> bool:
        return bool(self.all(role))

    def get(self, role: str) -> str | None:
        """The first column for a role or a measure."""
        return next(iter(self.all(role)), None)

    def all(self, *roles: str) -> list[str]:
        """Every column that plays one of these roles."""
        return list(dict.fromkeys(name for role in roles for name in self._of(role)))

    def require(self, role: str) -> str:
        if (found := self.get(role)) is None:
            raise CogsigError(
                f"{self.table.source} has no {role} column, such as {listed(_NAMES[role], 4)}; it "
                f"has {listed(self.table.names)}.\nName yours with --column {role}=NAME."
            )
        return found

    def is_named(self, column: str) -> bool:
        return column in self.by or any(column in names for names in self.named.values())

    def naming(self, role: str, column: str) -> "Roles":
        """As if the user had also given `--column role=column`."""
        others = self.named.get(role, ()) if role in SEVERAL and column else ()
        return replace(self, named={**self.named, role: (*others, column)})

    def ignoring(self, column: str) -> "Roles":
        return replace(self, ignored=(*self.ignored, column))

    def keeping_apart(self, *columns: str) -> "Roles":
        """As if the user had also given `--by`."""
        return replace(self, by=(*self.by, *columns))

    def by_sentence(self) -> "Roles":
        """With each sentence as a text of its own."""
        name = self.require("sentence_id")
        return self.naming("sentence_id", name).naming("text_id", name)

    @cached_property
    def program(self) -> str | None:
        """What wrote the table, where its names tell."""
        for program, entries in _PROGRAMS.items():
            if any(all(map(self.table.find, names)) for names in entries):
                return program
        return None

    @cached_property
    def duration(self) -> str | None:
        """The column of fixations' durations. A table that has one has a row for each fixation."""
        if (own := self.get("duration")) or "duration" in self.named:
            return own
        # A bare `dur` is a word's total time, unless all else speaks of fixations.
        bare = self.table.find(*self._usual(("dur", "duration")))
        if bare and not any(name in self for name in (*RECORDED, *ERPS) if name != "TRT"):
            expected = "fixation_id" in self or self.has_words_file or "word" not in self
            return bare if expected else None
        return None

    @cached_property
    def measures(self) -> dict[str, str]:
        """The column of each measure that single readers can have, EEG bands aside."""
        names = () if self.duration else (*RECORDED, *ERPS)
        return {name: column for name in names if (column := self.get(name))}

    @cached_property
    def electrode(self) -> str | None:
        """Without EEG beside it, a column called `channel` means something else."""
        name = self.get("electrode")
        return name if name and (self.bands()[1] or self.measures.keys() & ERPS) else None

    @cached_property
    def groups(self) -> dict[str, str]:
        """The columns that keep trials from being pooled, each under its name in the output."""
        condition = self.get(CONDITION)
        groups = {name: name for name in self.by if name != condition}
        return groups | ({CONDITION: condition} if condition else {})

    @cached_property
    def text_ids(self) -> list[str]:
        """The columns that name a text alike for all readers, as an order of showing does not."""
        return self.all("text_id") or ([] if "trial" in self else self.all("sentence_id"))

    @cached_property
    def passage_key(self) -> list[str]:
        """The key, less the sentence."""
        groups = [name for name in self.groups.values() if name not in self.by_word]
        names = dict.fromkeys([*self.all("text_id", "trial", "reader", "session"), *groups])
        return [name for name in names if name != self.get("sentence_id")]

    @cached_property
    def trial_key(self) -> list[str]:
        """The ids of one reader's pass through one text."""
        return list(dict.fromkeys([*self.text_ids, *self.passage_key]))

    @cached_property
    def key(self) -> list[str]:
        # The eyes go to and fro between sentences, so those do not divide a trial's fixations.
        return self.trial_key if self.duration else [*self.passage_key, *self.all("sentence_id")]

    @property
    def place_role(self) -> str:
        return "fixation_id" if self.duration else "word_id"

    @cached_property
    def place(self) -> str | None:
        """Without this column, the order of the rows is all there is."""
        return self.get(self.place_role) or (self.get("region") if self.is_wordless else None)

    @property
    def is_wordless(self) -> bool:
        """Whether its rows are target words or regions that it does not spell."""
        return "word" not in self and not self.duration

    @cached_property
    def in_use(self) -> dict[str, str]:
        """Each column that has a role in a table of this kind, with that role."""
        own = {"electrode": self.electrode, "duration": self.duration, **self.measures}
        roles = ["text_id", "trial", "session", "reader", CONDITION, "sentence_id", self.place_role]
        pairs = [
            (c, role)
            for role in [*roles, "word_id", "word", "region", "language"]
            for c in self.all(role)
        ]
        return dict(pairs) | {column: role for role, column in own.items() if column}

    @cached_property
    def spare(self) -> list[str]:
        """The columns without a role. Any of them may be an id that has no usual name."""
        return [
            name
            for name in dict.fromkeys(self.table.names)
            if name and name not in self.in_use and not self.is_named(name)
            if name != READER_COUNT and not (measure_named(name) or _A_PROGRAMS_MEASURE.match(name))
        ]

    def by_column(self) -> dict[str, str]:
        """As `in_use`, with the roles of a text table, and the measures of any other."""
        others = {name: role for role in ("text", *MEASURES) for name in self.all(role)}
        return others | self.in_use

    def described(self, with_measures: bool = True) -> str:
        """The roles in use, as `--column` would name them."""
        pairs = [(r, name) for name, r in self.in_use.items() if with_measures or r in ROLES]
        pairs += [("by", name) for name in self.by]
        return ", ".join(described({role: name}) for role, name in pairs)

    def bands(self, window: str | None = None) -> tuple[str | None, dict[str, str]]:
        """The window of EEG to take, and its column for each band: `TRT_t1`, or a bare `t1`."""

        def with_prefix(prefix: str) -> dict[str, str]:
            wanted = {band: plain_name(prefix + band) for band in BANDS}
            return {band: self._free[name] for band, name in wanted.items() if name in self._free}

        held = [name for name in WINDOWS if with_prefix(name)]
        if window and held and window not in held:
            source = self.table.source
            raise CogsigError(f"{source} has no EEG for {window}. Use --window {held[0]}.")
        if held:
            return window or held[0], with_prefix(window or held[0])
        bare = with_prefix("")  # A few such names may be anything, such as two times.
        named = {band: own for band in BANDS if band in self.named and (own := self.get(band))}
        return None, (bare if "electrode" in self or len(bare) == len(BANDS) else {}) | named

    def _of(self, role: str) -> list[str]:
        named = self.named.get(role, ())
        usual = [] if "" in named else self._usual(_NAMES[role])
        if role not in _EVERY_USUAL:
            usual = [] if named else usual[:1]
        found = list(filter(None, [*named, *map(self.table.find, usual)]))
        if role == "trial" and self.program == "popEye":  # Its `trial` is the text's first words.
            return [name for name in found if name != "trial" or name in named]
        return [name for name in found if role != "session" or name not in self._of("reader")]

    def _usual(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if plain_name(name) in self._free]

    @cached_property
    def _free(self) -> dict[str, str]:
        """The columns that may take a role from their names, by their plain names."""
        taken = {*self.ignored, *(name for names in self.named.values() for name in names)}
        return {plain_name(name): name for name in self.table.names if name not in taken}


def role_named(name: str) -> str:
    """A role or a measure, under cogsig's own spelling."""
    own = next((role for role in ROLES if plain_name(role) == plain_name(name)), None)
    if (own := own or measure_named(name)) is None:
        raise CogsigError(f"There is no role {name!r}. Roles: {', '.join([*ROLES, *RECORDED])}.")
    return own


def checked_columns(columns: Columns | None) -> dict[str, tuple[str, ...]]:
    checked: dict[str, tuple[str, ...]] = {}
    for given, column in (columns or {}).items():
        role, names = role_named(given), [column] if isinstance(column, str) else column or [""]
        checked[role] = tuple(dict.fromkeys([*checked.get(role, ()), *names]))
        if role not in SEVERAL and len({*checked[role]} - {""}) > 1:
            raise CogsigError(f"Name one column for {given}, not {listed(checked[role])}.")
    return checked


def measure_named(name: str) -> str | None:
    """cogsig's name for a measure that goes by this name in any program."""
    return _MEASURE_NAMES.get(plain_name(name))


def find_measure(names: Sequence[str], measure: str) -> str | None:
    """Which of `names` is `measure`, as it is given or under cogsig's name for it."""
    return find_column(names, measure, measure_named(measure) or measure)


def header_names(named: Sequence[str] = ()) -> list[str]:
    """The names by which a header is recognised, the most telling first."""
    usual = (name for role in (*ROLES, *RECORDED) for name in _NAMES[role])
    return list(dict.fromkeys([*named, "word", "text", "sentence", *usual]))


def described(columns: Mapping[str, str | None]) -> str:
    """Roles as `--column` would name them, for the note on what was understood."""
    pairs = ((role, name) for role, name in columns.items() if name)
    return ", ".join(role if role == name else f"{role}={name}" for role, name in pairs)


def option(name: str, value: str) -> str:
    """An option as it is typed, for a message. Double quotes suit every system's shell."""
    if re.fullmatch(r"[\w.,:/=+-]+(!=[\w.,:/+-]*)?", value):
        return f"--{name} {value}"
    return f"--{name} " + (shlex.quote(value) if re.search(r'["$`\\]', value) else f'"{value}"')


def column_option(role: str, column: str) -> str:
    return option("column", f"{role}={column}")


_MEASURE_NAMES = {plain_name(name): m.name for m in MEASURES.values() for name in m.names}

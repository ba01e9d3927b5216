"""What the user says about how to read their files: in a call, or once, in a layout."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

import msgspec

from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs.roles import Columns, Named, checked_columns, role_named
from cogsig_infer.notes import Notes
from cogsig_infer.parallel import NO_WORKERS, Workers
from cogsig_infer.tables import Source
from cogsig_infer.text.markup.choosing import Markup, checked_markup

Where = str | Sequence[str] | Mapping[str, Any]
"""Filters as `--where` takes them, such as `eye=R`; or the value, or values, to keep by column."""


class TableOptions(TypedDict, total=False):
    """The keywords of every call that reads tables. `ReadOptions.of` explains them."""

    layout: str | Path | None
    columns: Columns | None
    where: Where
    by: Sequence[str]
    encoding: str | None
    markup: Markup
    lines: bool


class RecordingOptions(TableOptions, total=False):
    """The keywords of every call that reads recordings, or means of them."""

    units: str | None
    words: "Source | None"
    readers_by_file: bool
    max_left_out: float | None
    as_recorded: bool


class Layout(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A layout file. It serves every file of a study, so a file may lack some of its columns."""

    columns: dict[str, str] = {}
    """Each column's role, or `""` for none."""
    without_roles: tuple[str, ...] = ()
    """Roles that no column plays, as after `--column ROLE=`."""
    where: tuple[str, ...] = ()
    by: tuple[str, ...] = ()
    encoding: str = ""
    units: str = ""
    readers_by_file: bool = False
    max_left_out: float | None = None
    as_recorded: bool = False


def read_layout(path: str | Path) -> Layout:
    if not isinstance(path, str | Path) or "\n" in str(path):
        raise CogsigError("A layout is the path of a file. To give roles in a call, use `columns`.")
    try:
        layout = msgspec.convert(tomllib.loads(Path(path).read_text("utf-8-sig")), Layout)
        roles = {name: role and role_named(role) for name, role in layout.columns.items()}
    except FileNotFoundError:
        raise CogsigError(f"There is no layout {path}. Write one with cogsig layout.") from None
    except (ValueError, msgspec.ValidationError) as error:
        raise CogsigError(f"{path} is not a sound layout, in TOML and UTF-8: {error}") from None
    return msgspec.structs.replace(layout, columns=roles)


@dataclass(frozen=True)
class Filter:
    """One `--where`."""

    column: str
    values: tuple[str, ...]
    keeps: bool = True
    """Whether the rows with these values are the ones that stay."""

    @staticmethod
    def parse(text: str) -> "Filter":
        if not (parts := re.fullmatch(r"([^=]+?)\s*(!?)==?(.*)", str(text).strip(), re.DOTALL)):
            raise CogsigError(f"Write a filter as COLUMN=A,B or COLUMN!=A,B, not {text!r}.")
        return Filter(parts[1], tuple(parts[3].split(",")), keeps=not parts[2])

    def __str__(self) -> str:
        return f"{self.column}{'=' if self.keeps else '!='}{','.join(self.values)}"


def filters(where: Where) -> tuple[Filter, ...]:
    if not isinstance(where, Mapping):
        return tuple(map(Filter.parse, _listed(where)))
    return tuple(Filter(name, tuple(map(str, _listed(values)))) for name, values in where.items())


@dataclass(frozen=True)
class ReadOptions:
    """All that decides how a call's sources are read, and where to leave notes for the user."""

    layout: Layout = field(default_factory=Layout)
    columns: Named = field(default_factory=dict)
    where: tuple[Filter, ...] = ()
    by: tuple[str, ...] = ()
    encoding: str | None = None
    markup: Markup = "auto"
    lines: bool = False
    units: str | None = None
    words: "Source | None" = None
    readers_by_file: bool = False
    max_left_out: float | None = None
    as_recorded: bool = False
    keep: Sequence[str] = ()
    """Columns to carry into the output."""
    language: str | None = None
    """The text's, if the user gave it. Its rules tell where sentences end."""
    workers: Workers = field(default=NO_WORKERS, repr=False)
    """The threads that parse, split and score."""
    notes: Notes = field(default_factory=Notes)

    def __post_init__(self) -> None:
        object.__setattr__(self, "keep", _listed(self.keep))
        if self.max_left_out is not None and not 0 <= self.max_left_out <= 1:
            raise CogsigError(f"--max-left-out is a share from 0 to 1, not {self.max_left_out:g}.")

    @staticmethod
    def of(
        *,
        layout: str | Path | None = None,
        columns: Columns | None = None,
        where: Where = (),
        by: Sequence[str] = (),
        encoding: str | None = None,
        markup: Markup = "auto",
        lines: bool = False,
        units: str | None = None,
        words: "Source | None" = None,
        readers_by_file: bool = False,
        max_left_out: float | None = None,
        as_recorded: bool = False,
    ) -> "ReadOptions":
        """Every call that reads tables takes the first seven of these keywords. A call that reads
        recordings, or means of them, takes them all.

        Args:
            layout: A file from `cogsig layout`, which may set the other options. They win over it.
            columns: Your column for each role, such as `{"word": "token"}`. An empty name takes
                the role away. `text` takes paths into records too, and several of them:
                `{"text": ["chosen", "messages[].content"]}`.
            where: The rows to keep, as in `"eye=R"`, `["type!=filler,practice"]` or
                `{"eye": "R"}`.
            by: Columns whose groups are kept apart, as conditions always are.
            encoding: A file's encoding, if it is not recognised.
            markup: That of texts: `markdown`, `html` or `none`. By default, a file's name or first
                line tells.
            lines: Plain text has a text a line.
            units: Those of the table's gaze measures: `ms`, `samples:RATE` or `cmcl`.
            words: Every word of the texts, for a report of fixations.
            readers_by_file: Each file has readers of its own, or is one reader's if it names none.
            max_left_out: The share of recorded trials that may be left out; by default a fifth.
            as_recorded: Keep measures that contradict each other, or that look like mistakes.
        """
        own = Layout() if layout is None else read_layout(layout)
        return ReadOptions(
            own,
            checked_columns(dict.fromkeys(own.without_roles, "")) | checked_columns(columns),
            filters(where),
            tuple(_listed(by)),
            encoding or own.encoding or None,
            checked_markup(markup),
            lines,
            units or own.units or None,
            words,
            readers_by_file or own.readers_by_file,
            own.max_left_out if max_left_out is None else max_left_out,
            as_recorded or own.as_recorded,
        )

    @property
    def column_names(self) -> list[str]:
        """Every column that a role, a filter or a group names."""
        of_roles = [name for role in self.columns for name in self.named(role)]
        return [*of_roles, *(one.column for one in self.where), *self.by]

    def named(self, role: str) -> list[str]:
        """The columns, or paths into records, that the user named for a role."""
        return list(filter(None, self.columns.get(role, ())))


def _listed(given: Any) -> list[Any]:
    """One value may stand for a list of one."""
    return [given] if isinstance(given, str) or not hasattr(given, "__iter__") else list(given)


def split_reading(keywords: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The `RecordingOptions` among a call's keywords, and the others."""
    reading = {
        name: keywords[name] for name in keywords.keys() & RecordingOptions.__optional_keys__
    }
    return reading, {name: value for name, value in keywords.items() if name not in reading}

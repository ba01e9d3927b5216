"""What a table holds, going by its columns, the user's options and a layout."""

from collections.abc import Iterable
from dataclasses import replace
from enum import StrEnum
from itertools import takewhile

from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs import doubts
from cogsig_infer.inputs.options import Layout, ReadOptions, filters
from cogsig_infer.inputs.paths import find_path, require_path
from cogsig_infer.inputs.roles import (
    READER_COUNT,
    ROLES,
    Roles,
    checked_columns,
    column_option,
)
from cogsig_infer.inputs.selecting import filled_down, filtered
from cogsig_infer.inputs.token_lists import OWN_COLUMNS, token_column, token_rows
from cogsig_infer.measures import CMCL
from cogsig_infer.tables import PlainText, Table


class Kind(StrEnum):
    TEXT = "plain text"
    TEXTS = "texts"
    TEXT_TABLE = "text table"
    WORD_TABLE = "word table"
    MATLAB = "MATLAB file"


def understood(table: Table, options: ReadOptions) -> tuple[Roles, Kind, ReadOptions, bool]:
    """A table's roles and kind, the options that apply to it, and whether it holds lists of tokens.

    The table of those roles has only the wanted rows, and a row for each token of such lists.
    """
    options, ignored = _with_layout(table, options)
    roles = _roles(table, options, ignored)
    paths = [*options.named("text"), *options.named("id")]
    is_whole_cell = len(options.named("text")) <= 1 and not any(
        require_path(table, path).steps for path in paths
    )
    tokens = token_column(roles) if is_whole_cell else None
    kind = Kind.WORD_TABLE
    if not tokens:
        roles, kind = _with_kind(roles)
    if kind == Kind.WORD_TABLE and not tokens:
        roles = replace(roles, table=filled_down(roles, options.where, options.notes))
    roles = replace(roles, table=filtered(roles, options.where, options.notes))
    if tokens:
        options.notes.understand(table.source, f"lists of tokens ({tokens})")
        roles = token_rows(roles, tokens, options.keep, options.notes)
        options = replace(options, keep=roles.table.names[OWN_COLUMNS:])
    elif options.units != CMCL and "text" not in roles.named:
        roles = _with_readers(roles, options.readers_by_file)
    return roles, kind, options, bool(tokens)


def options_for(content: Table | PlainText, options: ReadOptions) -> ReadOptions:
    """Only the options whose columns this source has."""

    def is_own(name: str) -> bool:
        return not name or (isinstance(content, Table) and find_path(content, name) is not None)

    columns = {role: tuple(filter(is_own, names)) for role, names in options.columns.items()}
    return replace(
        options,
        columns={role: names for role, names in columns.items() if names},
        where=tuple(one for one in options.where if is_own(one.column)),
        by=tuple(filter(is_own, options.by)),
    )


def _with_layout(table: Table, options: ReadOptions) -> tuple[ReadOptions, tuple[str, ...]]:
    """Add what the layout says of this table's columns. Also gives those that have no role.

    A role that a column's name gives it anyway is left to the name, so that a layout which nobody
    has edited changes nothing.
    """
    if options.layout == Layout():
        return options, ()
    layout, units = _as_far_as_it_holds(table, options)
    usual = Roles(table, has_words_file=options.words is not None).by_column()
    given = {table.find(name) for role in options.columns for name in options.named(role)}
    declared, ignored = dict[str, list[str]](), []
    for name, role in layout.columns.items():
        column = table.find(name)
        if column and not role:
            ignored.append(column)
        elif role and find_path(table, name) and not (column and column in given):
            declared.setdefault(role, []).append(name)
    edited = {
        role: names
        for role, names in checked_columns(declared).items()
        if any(usual.get(table.find(name) or name) != role for name in names)
    }
    own = options_for(table, ReadOptions(where=filters(layout.where), by=layout.by))
    given_filters = {table.find(one.column) for one in options.where}
    where = [one for one in own.where if table.find(one.column) not in given_filters]
    merged = replace(
        options,
        columns=edited | dict(options.columns),
        where=(*where, *options.where),
        by=tuple(dict.fromkeys([*own.by, *options.by])),
        units=units,
    )
    return merged, tuple(ignored)


def _as_far_as_it_holds(table: Table, options: ReadOptions) -> tuple[Layout, str | None]:
    """As much of the layout as holds for this table, and the units that do."""
    layout = options.layout
    unlisted = set(table.names) - layout.columns.keys()
    if unlisted & {READER_COUNT, "fixProp"}:
        # `prepare` wrote this table, under cogsig's names and in milliseconds.
        units = None if options.units == layout.units else options.units
        return Layout(where=layout.where, by=layout.by), units
    for name in (*(one.column for one in filters(layout.where)), *layout.by):
        if name not in layout.columns and not find_path(table, name):
            raise CogsigError(
                f"{table.source} has no column {name}, which the layout filters or groups by. "
                "If only other files have it, list it under [columns]."
            )
    return layout, options.units


def _roles(table: Table, options: ReadOptions, ignored: tuple[str, ...]) -> Roles:
    def column(role: str, name: str) -> str:
        is_path = role in ("text", "id", "text_id", "language")
        return name and (require_path(table, name).column if is_path else table.require(name))

    named = {role: tuple(column(role, n) for n in names) for role, names in options.columns.items()}
    by = tuple(dict.fromkeys([*_prepared_groups(table), *map(table.require, options.by)]))
    roles = Roles(table, named, ignored, by, has_words_file=options.words is not None)
    # Nothing is pooled or scored in a table without measures, so repeats do no harm there.
    is_plain = not (roles.measures or roles.duration or roles.is_wordless)
    return replace(roles, may_repeat=is_plain and "word_id" in roles)


def _prepared_groups(table: Table) -> Iterable[str]:
    """In a table that `prepare` pooled, the columns of `--by` stand between its own ids."""
    if table.names[:1] != ["text_id"] or READER_COUNT not in table.names:
        return ()
    return takewhile(lambda name: not (ROLES.get(name) or name == READER_COUNT), table.names[1:])


def _with_kind(roles: Roles) -> tuple[Roles, Kind]:
    """Whether a row is a text or a word. The roles come back, in case rows were read to check."""
    text, word = roles.get("text"), roles.get("word")
    if text and "text" in roles.named:
        return roles, Kind.TEXT_TABLE
    if text is None or roles.program or "word" in roles.named or (word and _names_readers(roles)):
        return roles, Kind.WORD_TABLE
    sentence_id = roles.get("sentence_id")
    if not (word or sentence_id):
        return roles, Kind.TEXT_TABLE
    table, first = roles.table.peeked()
    if word and len(first) and not doubts.repeats(first, sentence_id or text):
        problem, each = f"has both {word} and {text}", word
    elif not word and doubts.holds_tokens(first, text, str(sentence_id)):
        problem, each = f"seems to have single words in {text}", text
    else:
        return replace(roles, table=table), Kind.WORD_TABLE if word else Kind.TEXT_TABLE
    raise CogsigError(
        f"{table.source} {problem}. For one word a row, give {column_option('word', each)}; for "
        f"one text a row, {column_option('text', text)}."
    )


def _names_readers(roles: Roles) -> bool:
    """Whether the names are those of a table with single readers' values."""
    if roles.table.find(READER_COUNT):
        return False
    if roles.program or roles.electrode or (roles.duration and roles.has_words_file):
        return True
    return "reader" in roles and bool(roles.measures or roles.duration or roles.bands()[1])


def _with_readers(roles: Roles, readers_by_file: bool) -> Roles:
    """If `nFix` has values such as 1.4, the table is already averaged, whatever its names."""
    if not (_names_readers(roles) or (readers_by_file and roles.measures)):
        return roles
    counts = roles.all("nFix", "fixProp")
    if not counts or (roles.program and "reader" in roles):
        return replace(roles, single_readers=True, may_repeat=False)
    table, first = roles.table.peeked()
    are_means = any((first.numbers_or_nan(name) % 1 > 0).any() for name in counts)
    return replace(roles, table=table, single_readers=not are_means, may_repeat=False)

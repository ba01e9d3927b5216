"""The front door: every command opens and classifies what it is given here."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import chain, takewhile
from pathlib import Path
from typing import TypeAlias

from cogsig_infer.corpora import CORPORA, Corpus
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs import doubts
from cogsig_infer.inputs.known_corpora import open_corpus, open_headerless
from cogsig_infer.inputs.options import Layout, ReadOptions, filters
from cogsig_infer.inputs.paths import find_path, possible_columns, require_path
from cogsig_infer.inputs.roles import (
    READER_COUNT,
    ROLES,
    Roles,
    checked_columns,
    column_option,
    header_names,
)
from cogsig_infer.inputs.selecting import filled_down, filtered
from cogsig_infer.inputs.token_lists import OWN_COLUMNS, token_column, token_rows
from cogsig_infer.measures import CMCL
from cogsig_infer.tables import Chunk, PlainText, Source, Table, open_table_or_text
from cogsig_infer.tables.opening import format_suffix
from cogsig_infer.text.markup.choosing import MARKUP_SUFFIXES

Sources: TypeAlias = "Source | Input | Sequence[Source | Input]"

_HDF5, _MATLAB_HEADER_BYTES = b"\x89HDF\r\n\x1a\n", 512


class Kind(StrEnum):
    TEXT = "plain text"
    TEXTS = "texts"
    TEXT_TABLE = "text table"
    WORD_TABLE = "word table"
    MATLAB = "MATLAB file"


@dataclass(frozen=True)
class Input:
    """An open source. Its content can be read once."""

    kind: Kind
    source: str
    """What to call it in a message."""
    content: Roles | PlainText | Path | Iterable[str]
    options: ReadOptions
    """Those that apply to this source, with whatever the layout says of its columns."""
    given: ReadOptions
    """The options as the user gave them, for all sources."""
    corpus: Corpus | None = None
    from_lists: bool = False
    """Whether its rows are the items of lists of tokens. Each list is a document."""
    in_memory: bool = False
    """Whether to read a word table whole, so that its rows can be sorted."""

    @property
    def name(self) -> str:
        """What to call it in a model or on a page, where no folder belongs."""
        return Path(self.source).name

    @property
    def roles(self) -> Roles:
        if not isinstance(self.content, Roles):
            raise CogsigError(
                f"{self.source} has no header with a column such as word, so it was taken for "
                f"{self.kind}. If it is a table, end its name in .csv or .tsv."
            )
        return self.content

    @property
    def table(self) -> Table:
        return self.roles.table

    @property
    def lacking(self) -> list[str]:
        """The columns that the user named, and that only another source can have."""
        own = self.options.column_names
        return [] if self.corpus else [n for n in self.given.column_names if n not in own]

    @property
    def holds_recordings(self) -> bool:
        """Whether it has single readers' values, which are pooled before anything else is done."""
        is_table = isinstance(self.content, Roles)
        return self.kind == Kind.MATLAB or (is_table and self.roles.single_readers)


def listed_sources(sources: Sources) -> "list[Source | Input]":
    if not isinstance(sources, Sequence) or isinstance(sources, str):
        return [sources]
    if not sources:
        raise CogsigError("There is no input. Name a file, or - for standard input.")
    return list(sources)


def is_corpus(source: object) -> bool:
    """Whether `source` names a known corpus. A file of that name comes first."""
    return isinstance(source, str) and source in CORPORA and not Path(source).is_file()


def open_source(source: "Source | Input", options: ReadOptions, shared: bool = False) -> Input:
    """Open a file, standard input, a DataFrame or a known corpus, and tell what it is.

    With `shared`, the user's options are meant for several sources, and this one may lack some of
    the columns that they name.
    """
    if isinstance(source, Input):
        return source
    if is_corpus(source):  # It declares its own columns and units.
        own = replace(options, layout=Layout(), columns={}, units=None)
        opened = _classified(open_corpus(str(source)), own, shared)
        return replace(opened, source=str(source), corpus=CORPORA[str(source)])
    if matlab_container(source):
        return Input(Kind.MATLAB, str(source), Path(str(source)), options, options)
    content = open_headerless(source) or _open_content(source, options)
    if content.encoding and not (options.encoding or content.encoding.lower().startswith("utf")):
        options.notes.add(
            f"{content.source} was read as {content.encoding}. If its letters come out wrong, "
            "name another --encoding."
        )
    opened = _classified(content, options, shared or options.words is not None)
    if opened.lacking and not shared and not opened.roles.duration:
        opened.table.require(opened.lacking[0])  # Only fixations share options with their words.
    return opened


def open_texts(texts: str | Iterable[str], options: ReadOptions) -> Input:
    """Texts that are given as strings, not as a file."""
    is_table = hasattr(texts, "columns")
    if is_table or isinstance(texts, bytes | dict) or not isinstance(texts, Iterable):
        raise CogsigError(f"Expected a str or several, not {type(texts).__name__}.")
    _refuse_columns("The input", options)
    texts = [texts] if isinstance(texts, str) else texts
    return Input(Kind.TEXTS, "The text", texts, options, options)


def matlab_container(source: object) -> str | None:
    """Which of MATLAB's two containers a file is, if either."""
    if not isinstance(source, str | Path) or not Path(source).is_file():
        return None
    with Path(source).open("rb") as file:
        start = file.read(_MATLAB_HEADER_BYTES + len(_HDF5))
    if start.startswith(_HDF5) or start.endswith(_HDF5):
        return "v7.3"
    return "v5" if start.startswith(b"MATLAB") and start[126:128] in (b"IM", b"MI") else None


def peeked(table: Table) -> tuple[Table, Chunk]:
    """A table's first rows, and a table that still starts with them."""
    chunks = table.chunks()
    first = next(chunks)

    def read(places: list[int]) -> Iterator[Chunk]:
        return (replace(c, batch=c.batch.select(places)) for c in chain([first], chunks))

    return replace(table, read=read), first


def _open_content(source: Source, options: ReadOptions) -> Table | PlainText:
    """The names that the user gave help to find the header, and to read nested cells."""
    declared = options.layout.columns
    paths = options.named("text") or [name for name in declared if declared[name] == "text"]
    texts = [column for path in paths for column in possible_columns(path)]
    others = [*options.column_names, *declared]
    nested = [column for path in (*others, *options.keep) for column in possible_columns(path)[1:]]
    expected = header_names([*(texts or options.named("word")), *filter(None, others)])
    loose = [*(texts or ROLES["text"]), *nested]
    is_prose = isinstance(source, str | Path) and format_suffix(Path(source)) in MARKUP_SUFFIXES
    any_ending = options.markup != "auto"
    return open_table_or_text(
        source, expected, options.encoding, options.notes, loose, is_prose, any_ending
    )


def _refuse_columns(source: str, options: ReadOptions) -> None:
    if named := [*options.column_names, *options.keep]:
        raise CogsigError(f"{source} is plain text: it has no column {named[0]}.")


def _classified(content: Table | PlainText, given: ReadOptions, shared: bool) -> Input:
    options = _those_in(content, given) if shared else given
    if isinstance(content, PlainText):
        _refuse_columns(content.source, options)  # It may be a table whose header was missed.
        options.notes.understand(content.source, Kind.TEXT)
        return Input(Kind.TEXT, content.source, content, options, given)
    options, ignored = _with_layout(content, options)
    roles = _roles(content, options, ignored)
    paths = [*options.named("text"), *options.named("id")]
    is_whole_cell = len(options.named("text")) <= 1 and not any(
        require_path(content, path).steps for path in paths
    )
    tokens = token_column(roles) if is_whole_cell else None
    kind = Kind.WORD_TABLE
    if not tokens:
        roles, kind = _with_kind(roles)
    if kind == Kind.WORD_TABLE and not tokens:
        roles = replace(roles, table=filled_down(roles, options.where, options.notes))
    roles = replace(roles, table=filtered(roles, options.where, options.notes))
    if tokens:
        options.notes.understand(content.source, f"lists of tokens ({tokens})")
        roles = token_rows(roles, tokens, options.keep, options.notes)
        options = replace(options, keep=roles.table.names[OWN_COLUMNS:])
    elif options.units != CMCL and "text" not in roles.named:
        roles = _with_readers(roles, options.readers_by_file)
    return Input(kind, content.source, roles, options, given, from_lists=bool(tokens))


def _those_in(content: Table | PlainText, options: ReadOptions) -> ReadOptions:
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
    layout = options.layout
    if layout == Layout():
        return options, ()
    if any(
        name in table.names and name not in layout.columns for name in (READER_COUNT, "fixProp")
    ):
        # `prepare` wrote this table, under cogsig's names and in milliseconds.
        layout = Layout(where=layout.where, by=layout.by)
        options = replace(options, units=None) if options.units == options.layout.units else options
    else:
        for name in (*(one.column for one in filters(layout.where)), *layout.by):
            if name not in layout.columns and not find_path(table, name):
                raise CogsigError(
                    f"{table.source} has no column {name}, which the layout filters or groups by. "
                    "If only other files have it, list it under [columns]."
                )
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
    own = _those_in(table, ReadOptions(where=filters(layout.where), by=layout.by))
    given_filters = {table.find(one.column) for one in options.where}
    where = [one for one in own.where if table.find(one.column) not in given_filters]
    merged = replace(
        options,
        columns=edited | dict(options.columns),
        where=(*where, *options.where),
        by=tuple(dict.fromkeys([*own.by, *options.by])),
    )
    return merged, tuple(ignored)


def _roles(table: Table, options: ReadOptions, ignored: tuple[str, ...]) -> Roles:
    def column(role: str, name: str) -> str:
        is_path = role in ("text", "id", "text_id")
        return name and (require_path(table, name).column if is_path else table.require(name))

    named = {role: tuple(column(role, n) for n in names) for role, names in options.columns.items()}
    by = tuple(dict.fromkeys([*_prepared_groups(table), *map(table.require, options.by)]))
    roles = Roles(table, named, ignored, by, has_words_file=options.words is not None)
    # Nothing is pooled or scored in a table without measures, so repeats do no harm there.
    is_plain = not (roles.measures or roles.duration or roles.is_wordless)
    return replace(roles, may_repeat=is_plain and "word_id" in roles)


def _prepared_groups(table: Table) -> Iterable[str]:
    """In a table that `prepare` pooled, the columns of `--by` stand between its own ids."""
    if table.names[0] != "text_id" or READER_COUNT not in table.names:
        return ()
    return takewhile(lambda name: name not in (*ROLES, READER_COUNT), table.names[1:])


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
    table, first = peeked(roles.table)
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
    table, first = peeked(roles.table)
    are_means = any((first.numbers_or_nan(name) % 1 > 0).any() for name in counts)
    return replace(roles, table=table, single_readers=not are_means, may_repeat=False)

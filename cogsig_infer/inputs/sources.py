"""The front door: every command opens what it is given here, and gets an `Input`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from cogsig_infer.corpora import CORPORA, Corpus
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs.kinds import Kind, options_for, understood
from cogsig_infer.inputs.known_corpora import open_corpus, open_headerless
from cogsig_infer.inputs.lines import LINE_END, lines_as_table
from cogsig_infer.inputs.options import Layout, ReadOptions
from cogsig_infer.inputs.paths import possible_columns
from cogsig_infer.inputs.roles import (
    ROLES,
    Roles,
    header_names,
)
from cogsig_infer.tables import PlainText, Source, Table, open_table_or_text
from cogsig_infer.tables.columnar import from_arrow
from cogsig_infer.tables.opening import format_suffix, has_table_ending, matlab_container
from cogsig_infer.text.markup.choosing import MARKUP_SUFFIXES

Sources: TypeAlias = "Source | Input | Sequence[Source | Input]"

GIVEN_TEXT = "The text"
"""What messages call a text that is given as a string."""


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
    given, texts = type(texts), from_arrow(texts)
    if (
        hasattr(texts, "columns")
        or isinstance(texts, bytes | dict)
        or not isinstance(texts, Iterable)
    ):
        raise CogsigError(f"Expected a str or several, not {given.__name__}.")
    _refuse_columns("The input", options)
    if options.lines and not isinstance(texts, str):
        raise CogsigError("lines=True is for one str or a file. These texts are apart already.")
    if isinstance(texts, str):
        texts = LINE_END.split(texts) if options.lines else [texts]
    return Input(Kind.TEXTS, GIVEN_TEXT, texts, options, options)


def _open_content(source: Source, options: ReadOptions) -> Table | PlainText:
    """The names that the user gave help to find the header, and to read nested cells."""
    if options.lines and isinstance(source, str | Path) and not has_table_ending(str(source)):
        return _open_lines(source, options)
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
        source,
        expected,
        options.encoding,
        options.notes,
        loose,
        is_prose,
        any_ending,
        options.workers,
    )


def _open_lines(source: str | Path, options: ReadOptions) -> Table | PlainText:
    if format_suffix(Path(source)) in MARKUP_SUFFIXES and options.markup == "auto":
        raise CogsigError(f"--lines is for plain text. To use it on {source}, name its --markup.")
    text = open_table_or_text(source, (), options.encoding, options.notes, is_prose=True)
    return lines_as_table(text, options.notes) if isinstance(text, PlainText) else text


def _refuse_columns(source: str, options: ReadOptions) -> None:
    if named := [*options.column_names, *options.keep]:
        raise CogsigError(f"{source} is plain text: it has no column {named[0]}.")


def _classified(content: Table | PlainText, given: ReadOptions, shared: bool) -> Input:
    options = options_for(content, given) if shared else given
    if isinstance(content, PlainText):
        _refuse_columns(content.source, options)  # It may be a table whose header was missed.
        options.notes.understand(content.source, Kind.TEXT)
        return Input(Kind.TEXT, content.source, content, options, given)
    roles, kind, options, from_lists = understood(content, options)
    return Input(kind, content.source, roles, options, given, from_lists=from_lists)

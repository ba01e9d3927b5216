"""`describe_layout`: how a table would be read, as a layout for the user to edit."""

import json
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from cogsig_infer.atomic import new_file, refuse_overwriting
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs import ids
from cogsig_infer.inputs.kinds import Kind
from cogsig_infer.inputs.options import ReadOptions, RecordingOptions
from cogsig_infer.inputs.roles import CONDITION, RECORDED, ROLES, Roles
from cogsig_infer.inputs.sources import Input, open_source
from cogsig_infer.inputs.text_tables import text_cells
from cogsig_infer.inputs.values import checked_values
from cogsig_infer.inputs.word_tables import whole_word_table
from cogsig_infer.notes import Notes
from cogsig_infer.recordings.formats.reports import PrepareOptions
from cogsig_infer.recordings.gaze_table import means_of, units_of
from cogsig_infer.recordings.prepared import counted, counts_of
from cogsig_infer.recordings.preparing import gathered, open_report
from cogsig_infer.tables import Chunk, Source
from cogsig_infer.tables.cells import values_of

_VALUES_SHOWN, _WIDEST_VALUE, _WIDTH = 4, 20, 100
_GUIDE = (
    "Mend any role below, and give this file as --layout to any command, for every file of the "
    'study. "" is no role. Options on the command line win over it.'
)


def describe_layout(
    source: Source, output: str | Path | None = None, **reading: Unpack[RecordingOptions]
) -> str:
    """How a table would be read, as commented TOML. It works on one that would be refused, too.

    Args:
        source: A file, `-` for standard input, a DataFrame or a known corpus.
        output: Where to save the layout, if anywhere.
        **reading: How to read the table, such as `columns`, `where` and `words`. The layout has
            these in it, all but `words` and `markup`.
    """
    bad_rows: list[str] = []  # They are no reason to withhold the columns.
    notes = Notes(on_reject=lambda name, row, why: bad_rows.append(f"{name}, row {row}: {why}"))
    options = replace(ReadOptions.of(**reading), notes=notes)
    if output is not None:
        refuse_overwriting(output, [source, options.words])
        if Path(output).is_file() and Path(output) != Path(reading.get("layout") or ""):
            raise CogsigError(
                f"{output} is there already, and may hold your edits. Choose another name or, to "
                f"bring it up to date, add --layout {output}."
            )
    opened, first = _with_first_rows(open_report(source, options))
    try:
        read = _read(opened)
        verdict = f"Still unclear: {bad_rows[0]}" if bad_rows else f"Understood: {read}."
    except CogsigError as error:
        verdict = f"Still unclear: {error}"
    lines = [f"How cogsig reads {opened.name}. {_GUIDE}", "", *verdict.split("\n")]
    lines += ["", *options.notes.warnings] if options.notes.warnings else []
    parts = [*map(_wrapped_comment, lines), "", *_settings(options), "", "[columns]"]
    tables = [(opened, first)]
    if options.words is not None and opened.roles.duration:
        words = open_source(options.words, options, shared=True)
        tables += [_with_first_rows(words)] if isinstance(words.content, Roles) else []
    text = "\n".join([*parts, *_columns(tables)]) + "\n"
    if output is not None:
        with new_file(output) as draft:
            draft.write_text(text, "utf-8")
    return text


def _with_first_rows(opened: Input) -> tuple[Input, Chunk]:
    if opened.kind == Kind.MATLAB:
        raise CogsigError(f"{opened.source} is a MATLAB file, which has no columns to lay out.")
    table, first = opened.table.peeked()
    return replace(opened, content=replace(opened.roles, table=table)), first


def _read(opened: Input) -> str:
    """Read a table as the commands do, and count what it holds."""
    roles = opened.roles
    has_trials = (
        opened.kind == Kind.WORD_TABLE and roles.is_wordless and roles.all("reader", "trial")
    )
    if opened.holds_recordings or roles.duration or has_trials:
        grid = gathered([opened], opened.given, PrepareOptions(level=None))
        return f"{grid.files[0][0].kind}; {counted(counts_of(grid))}"
    if opened.kind == Kind.TEXT_TABLE:
        texts = sum(len(cells.texts) for cells in text_cells(opened))
        return f"{opened.kind}; {counted({'texts': texts})}"
    rows = whole_word_table(opened, needs_words=not roles.measures)
    measures = rows.roles.measures
    checked_values(means_of(rows, opened.options), measures, units_of(opened, list(measures)))
    if "reader" in rows.roles and not measures:
        opened.options.notes.add("No column is a measure yet, so only predict can use this table.")
    keys = {"readers": "reader", "texts": "text_id", "conditions": CONDITION}
    counts = {
        what: len(set(ids.key_hashes(rows.heads, names).tolist()))
        for what, role in keys.items()
        if (names := rows.roles.all(role))
    }
    sizes = {"sentences": rows.words.sentence_count, "words": len(rows.words)}
    if rows.roles.is_wordless:
        return f"table without words; {counted(counts | {'rows': len(rows.words)})}"
    return f"{opened.kind}; {counted(counts | sizes)}"


def _settings(options: ReadOptions) -> Iterator[str]:
    """Each setting that was given, and an example of each that was not, as a comment."""
    layout = options.layout
    without = [role for role in options.columns if "" in options.columns[role]]
    settings = {
        "where": ([*layout.where, *map(str, options.where)], '["type!=practice"]'),
        "by": (list(dict.fromkeys([*layout.by, *options.by])), '["group"]'),
        "units": (options.units, '"samples:500"'),
        "encoding": (options.encoding, '"cp1252"'),
        "readers_by_file": (options.readers_by_file, "true"),
        "as_recorded": (options.as_recorded, "true"),
        "max_left_out": (options.max_left_out, "0.5"),
        "without_roles": (without, '["word_id"]'),
    }
    for name, (value, example) in settings.items():
        is_given = value or isinstance(value, float)
        yield f"{name} = {_toml(value)}" if is_given else f"# {name} = {example}"


def _columns(tables: list[tuple[Input, Chunk]]) -> Iterator[str]:
    """Each column with its role and a few of its values. The layout's other columns stay too."""
    entries = {name: (role, "") for name, role in tables[0][0].options.layout.columns.items()}
    for opened, first in tables[::-1]:  # The fixations' file has the last word on a shared name.
        roles, options = opened.roles, opened.options
        for source, name in options.notes.unused:
            roles = roles.ignoring(name) if source == roles.table.source else roles
        own = roles.by_column()
        if opened.kind == Kind.TEXT_TABLE:
            own |= dict.fromkeys(roles.all("id"), "id") if "text_id" not in roles.named else {}
            own = {name: role for name, role in own.items() if name not in roles.all("text")}
            own |= dict.fromkeys(options.named("text") or roles.all("text"), "text")
        for name, cells in zip(roles.table.names, first.batch.columns, strict=True):
            entries.pop(name, None)
            entries[name] = own.pop(name, ""), _some_values(values_of(cells[:1000]))
        entries |= {path: (role, "") for path, role in own.items()}
    yield _wrapped_comment(f"Roles: {', '.join([*ROLES, *RECORDED])}, N400…")
    lines = {
        f"{_toml(name)} = {_toml(role)}": shown for name, (role, shown) in entries.items() if name
    }
    width = min(max(map(len, lines), default=0), _WIDTH // 2)
    yield from (
        f"{line:{width}}  {_comment(shown)}" if shown else line for line, shown in lines.items()
    )


def _some_values(cells: list[object]) -> str:
    distinct = list(dict.fromkeys("(empty)" if cell in (None, "") else str(cell) for cell in cells))
    shown = [cell[:_WIDEST_VALUE] + "…" * (len(cell) > _WIDEST_VALUE) for cell in distinct]
    return ", ".join(shown[:_VALUES_SHOWN] + ["…"] * (len(shown) > _VALUES_SHOWN))


def _wrapped_comment(text: str) -> str:
    lines = textwrap.wrap(text, _WIDTH - 2, break_long_words=False, break_on_hyphens=False)
    return "\n".join(map(_comment, lines or [""]))


def _comment(text: str) -> str:
    """A line break in a cell would end the comment, and what follows would be read as TOML."""
    return ("# " + "".join(c if c.isprintable() else " " for c in text)).rstrip()


def _toml(value: object) -> str:
    """TOML spells strings, lists, numbers and flags as JSON does, but must escape DEL too."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")

"""MDX: Markdown with imports, components and expressions, which are code."""

import re

from cogsig_infer.text.markup.markdown import FRONT_MATTER
from cogsig_infer.text.markup.visible import CODE_BLOCK, Page

_CODE = re.compile(
    r"""
    ^[ \t>]*+ (?:[-*+]\ |\d+\.\ )? (?P<fence>`{3,}+(?=[^`\n]*$)|~{3,}+)
        .*? (?: ^[ \t>]*+(?P=fence) | \Z )
    | (?P<ticks>`++) [^\n]{1,1000}? (?P=ticks) | \\.
    | \$\$[^$]+\$\$ | \$[^\s$][^$\n]*(?<=\S)\$(?!\{)
    # Code, escapes and formulas, above, are left for the Markdown parser.
    | (?P<statement> (?:\A|(?<=\n\n)|(?<=\n\r\n)|(?<=---\n)|(?<=---\r\n)) (?:import|export)\ )
    | (?P<tag> </?(?: (?P<name>[a-zA-Z][\w.-]*+)(?=[\s/>]) | (?=>) ) )
    | (?P<expression>\{)
    """,
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
_JAVASCRIPT = re.compile(
    r"""[{}()>]|\n[ \t\r]*(?=\n)|\Z|/\*.*?(?:\*/|\Z)|`[^`]*`|"[^"\n]*"|(?<!\w)'[^'\n]*'""",
    re.DOTALL,
)
"""What may end a piece of code, and the comments and strings in which it does not."""
_BOX = re.compile(r"^([ \t]*+)(:::++\w*+)(?:\[(.*)\])?", re.MULTILINE)
"""The line that opens or closes an admonition, as in `:::tip[Title]` or `:::tip Title`."""
_REST_OF_LINE = re.compile(r"[ \t\r]*(?:\n|\Z)")
_INDENT = re.compile(r"(\r?\n)( {4,}|[ ]*\t[ \t]*)")


def as_markdown(source: str, page: Page) -> str:
    """Code is overwritten with as many characters that show nothing, so that offsets hold."""
    front = FRONT_MATTER.match(source)
    kept, done, at = [], 0, front.end() if front else 0
    while found := _CODE.search(source, at):
        start, at = found.span()
        if found.lastgroup in ("fence", "ticks", None):
            continue
        at, is_code = _end_of_code(source, found)
        if not is_code:
            continue
        name = found["name"] or ""
        is_html = name.islower() and name.isalnum()
        if found["statement"] or at - start < 3 or _has_own_lines(source, start, at):
            blank = " " * (at - start)
        else:  # Within a line, spaces would part a word from its punctuation.
            blank = (found[0] if is_html else "<x").ljust(at - start - 1) + ">"
        if not (is_html or found[0].startswith("</")):
            page.left_out[CODE_BLOCK if found["statement"] else "component"] += 1
        kept += [source[done:start], blank]
        done = at
    # MDX has no indented code, and components indent their prose. The indent moves up a line.
    return _INDENT.sub(r"\2\1", _BOX.sub(_as_heading, "".join([*kept, source[done:]])))


def _as_heading(box: re.Match[str]) -> str:
    indent, opener, title = box.groups()
    return indent + "###".ljust(len(opener)) + ("" if title is None else f" {title} ")


def _end_of_code(source: str, opening: re.Match[str]) -> tuple[int, bool]:
    """Where the search for its end stopped, and whether it was found. If not, this is prose."""
    depth, closer = 0, ">" if opening["tag"] else "}" if opening["expression"] else None
    steps = {"{": 1, "}": -1} | ({} if closer else {"(": 1, ")": -1})
    for token in _JAVASCRIPT.finditer(source, opening.start()):
        depth += steps.get(token[0], 0)
        if depth <= 0 and token[0] == closer:
            return token.end(), True
        if depth <= 0 and not token[0].strip():  # A blank line, which ends a statement.
            return token.start(), closer is None
    return len(source), False


def _has_own_lines(source: str, start: int, end: int) -> bool:
    while start and source[start - 1] in " \t":
        start -= 1
    return (not start or source[start - 1] == "\n") and bool(_REST_OF_LINE.match(source, end))

"""MDX: Markdown with imports, components and expressions, which are code."""

import re

from cogsig_infer.text.markup.markdown import FRONT_MATTER
from cogsig_infer.text.markup.visible import Page

_CODE = re.compile(
    r"""
    ^[ \t>]*+ (?:[-*+]\ |\d+\.\ )? (?P<fence>`{3,}+(?=[^`\n]*$)|~{3,}+)
        .*? (?: ^[ \t>]*+(?P=fence) | \Z )
    | (?P<ticks>`++) [^\n]{1,1000}? (?P=ticks) | \\.
    | \$\$[^$]+\$\$ | \$[^\s$][^$\n]*(?<=\S)\$(?!\{)
    # Those are Markdown's, whatever they hold.
    | (?P<statement> (?:\A|(?<=\n\n)|(?<=\n\r\n)|(?<=---\n)|(?<=---\r\n)) (?:import|export)\ )
    | (?P<tag> </?(?: (?P<name>[a-zA-Z][\w.-]*+)(?=[\s/>]) | (?=>) ) )
    | (?P<expression>\{)
    """,
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
_JAVASCRIPT = re.compile(
    r"""[{}>]|\n[ \t\r]*(?=\n)|\Z|/\*.*?(?:\*/|\Z)|`[^`]*`|"[^"\n]*"|(?<!\w)'[^'\n]*'""", re.DOTALL
)
"""What may end a piece of code, and the comments and strings in which it does not."""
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
        if (end := _end_of_code(source, found)) is None:
            break  # This is no valid MDX, so the rest is read as Markdown.
        before, name, at = source[done:start], found["name"] or "", end
        is_html = name.islower() and name.isalnum()
        if end - start < 3 or (
            before.rstrip(" \t")[-1:] in ("\n", "\n" * bool(done))
            and _REST_OF_LINE.match(source, end)
        ):
            blank = " " * (end - start)
        else:
            blank = (found[0] if is_html else "<x").ljust(end - start - 1) + ">"
        if not is_html and not found[0].startswith("</"):
            page.left_out["code block" if found["statement"] else "component"] += 1
        kept += [before, blank]
        done = end
    # MDX has no indented code, and components indent their prose. The indent moves up a line.
    return _INDENT.sub(r"\2\1", "".join([*kept, source[done:]]))


def _end_of_code(source: str, opening: re.Match[str]) -> int | None:
    depth = 0
    for token in _JAVASCRIPT.finditer(source, opening.start()):
        depth += (token[0] == "{") - (token[0] == "}")
        if depth > 0:
            continue
        if opening["statement"] and not token[0].strip():
            return token.start()
        if not opening["statement"] and token[0] == (">" if opening["tag"] else "}"):
            return token.end()
    return None

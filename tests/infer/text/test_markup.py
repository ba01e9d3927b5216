import gzip
import html

import pandas as pd
import pyromark
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogsig_infer import CogsigError
from cogsig_infer.arrays import from_list
from cogsig_infer.notes import Notes
from cogsig_infer.tables import PlainText
from cogsig_infer.text.language_detection import LanguageDetector
from cogsig_infer.text.markup import documents
from cogsig_infer.text.markup.reading import split_cells, split_document
from cogsig_infer.text.markup.visible import Block

README = """---
title: Never read
---
# Café *Rosé* ⛵

[![build](https://x.org/b.svg)](https://x.org) Please read [the guide](https://x.org/a "title"),
un**believ**able &amp; \\*plain\\* <https://x.org> as `it is`.

<!-- not this
nor this -->

- [x] oars
  1. nested
- sails[^1]

| Boat | Crew |
|---|---|
| yawl | `a \\| b` |

```python
never = "read"
```

> Quoted and
> continued.

<details><summary>More</summary>

Shown <span hidden>secret</span> at last.
</details>

[^1]: A note.
"""
README_SEEN = [
    *("Café Rosé ⛵", "Please read the guide, unbelievable & *plain* https://x.org as it is."),
    *("oars", "nested", "sails", "Boat", "Crew", "yawl", "a | b"),
    *("Quoted and continued.", "More", "Shown at last.", "A note."),
]
PAGE = """<!DOCTYPE html><html><head><title>Tab</title><style>p { color: red }</style>
<script>if (a < b) document.write("<p>no</p>")</script>
<body><![if !IE]><h2>Caf&eacute; news</h2><!-- <p>no</p> -->
<P>It&rsquo;s <b>la</b>te,

AT&T said&nbsp;so <img alt="no" src=a.png>
<p hidden>no<p>Seen<br>again<ul><li>one<li style="DISPLAY: none">no<li>two</ul>
<table><tr><td>left<td>right<tr><td>below</table><pre><code>no</code></pre>
<div hidden><div>no</div>no</div><svg><title>no</title><path/></svg>1 < 2 <a href="cut"""
PAGE_SEEN = [
    *("Café news", "It’s late, AT&T said so", "Seen again", "one", "two"),
    *("left", "right", "below", "1 < 2"),
]
SRT = """1
00:00:01,000 --> 00:00:03,000 X1:40 X2:600
{\\an8}The ferry <i>has left</i>,
and we will

2
00:00:03,100 --> 00:00:05,000
have\\hto wait.

3
00:00:05,100 --> 00:00:06,000
- <font color="#fff">How long?</font>
- Until
1984
4
00:00:20,000 -> 00:00:21,000
[horn]

5
00:00:21,000 --> 00:00:22,000
I <3 boats
"""
SRT_SEEN = [
    *("The ferry has left, and we will have to wait.", "How long?", "Until 1984"),
    *("[horn]", "I <3 boats"),
]
VTT = """WEBVTT - a title
Kind: captions

STYLE
::cue { color: red }

intro
00:01.000 --> 00:03.000 align:start

<v Mira>the<00:01.500><c> ferry</c> has

NOTE nobody
sees this

00:03.000 --> 00:05.000
the ferry has
<ruby.a>left<rt.a>no</rt></ruby> &amp; gone
"""
CASES = {
    "a.md": (README, README_SEEN),
    "a.html": (PAGE, PAGE_SEEN),
    "a.srt": (SRT, SRT_SEEN),
    "a.vtt": (VTT, ["the ferry has left & gone"]),
}


def cells(texts, markup):
    return split_cells(from_list(texts), markup, LanguageDetector(), Notes(), "cells")


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_gets_the_values_of_what_it_shows(cogsig, predictor, tmp_path, name, newline):
    source, seen = CASES[name]
    source = source.replace("\n", newline)
    (path := tmp_path / name).write_bytes(source.encode("utf-8-sig"))
    assert cogsig("predict", path, "--level", "sentence").table().sentence.tolist() == seen
    found, plain = cogsig("predict", path).table(), predictor.predict("\n\n".join(seen))
    assert found.TRT.tolist() == pytest.approx(plain.TRT.tolist(), rel=1e-4)
    for word, start, end in zip(found.word.astype(str), found.start, found.end, strict=True):
        typed = html.unescape(source[start:end])
        assert (typed[0], typed[-1]) == (word[0], word[-1])


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_cell_is_read_like_a_file(predictor, name, newline):
    source, seen = CASES[name]
    texts = ["", source.replace("\n", newline), "Plain words."]
    markup = "markdown" if name == "a.md" else "auto"
    found = predictor.predict(pd.DataFrame({"text": texts}), level="sentence", markup=markup)
    assert found.sentence.tolist() == [*seen, "Plain words."]
    assert found.text_id.tolist() == [1] * len(seen) + [2]
    assert texts[1][: found.end.iloc[-2]].endswith(seen[-1][-3:])
    assert found.iloc[-1][["start", "end"]].tolist() == [0, 12]


def test_offsets_cover_entities_and_inner_markup():
    source = "é😀 un**believ**able caf&eacute; &lt;b&gt; [a](b), `` x` `` \\*"
    split = cells(["ü *first*", source], "markdown")
    spans = zip(split.starts[2:], split.ends[2:], strict=True)
    typed = ["é😀", "un**believ**able", "caf&eacute;", "&lt;b&gt;", "a](b),", "x`", "*"]
    assert [source[start:end] for start, end in spans] == typed


def test_each_word_knows_its_block():
    expected = [Block.HEADING_2, Block.PLAIN, Block.LIST_ITEM, Block.LIST_ITEM, Block.TABLE_CELL]
    source = "## a\nb\n\n- c\n\n  d\n\n|e|\n|-|"
    assert cells([source], "markdown").blocks.tolist() == expected
    page = "<h2>a</h2>b<ul><li>c<p>d</ul><table><td>e"
    assert cells([page], "html").blocks.tolist() == expected


@given(st.lists(st.sampled_from([
    *("ab", "é😀", " ", " ", "\n", "\n\n", "*", "**", "`", "\\*", "&amp;", "&eacute;", "# ", "- "),
    *("> ", "[", "](u)", "![", "<b>", "</b>", "<br>", "<!-- c -->", "    ", "\t", "```", "1. "),
]), max_size=30).map("".join))  # fmt: skip
def test_markdown_shows_what_its_html_shows(source):
    split = cells([source], "markdown")
    rendered = pyromark.html(source).replace("<img", "<wbr")
    words = split.words.text.to_pylist()
    assert words == cells([rendered], "html").words.text.to_pylist()
    assert (split.starts[1:] >= split.ends[:-1]).all()
    for word, start, end in zip(words, split.starts, split.ends, strict=True):
        assert "&" in source[start:end] or (source[start], source[end - 1]) == (word[0], word[-1])


def test_a_page_gives_the_words_that_a_browser_shows(browser_page):
    page = PAGE.replace("<pre><code>no</code></pre>", "").replace("<script>", "<script type=x>")
    browser_page.set_content(page.replace(" src=a.png", ""))
    seen = browser_page.evaluate("document.body.innerText").split()
    assert cells([page], "html").words.text.to_pylist() == seen


def test_only_the_top_of_a_file_is_front_matter():
    source = "---\nIntro here\n\n---\nkey: shown\n---\n"
    assert cells([source], "markdown").words.sentences() == [["Intro", "here"], ["key:", "shown"]]


def cues(*timed):
    return "WEBVTT\n" + "".join(
        f"\n00:{start:06.3f} --> 00:{end:06.3f}\n{text}\n" for start, end, text in timed
    )


MDX = """---
title: No
---
import Tabs from '@theme/Tabs';
export const Note = ({children}) => {

  return <p>{children}</p>;
};

## Ferries{#ferries}

{/* Don't read this } */}
<Tabs groupId="a"onClick={() => go("}>")} values={[
  {label: "Map"},

]}>
    <Tab title="One > two">
        Take the **early** boat, <Kbd a={1}>now</Kbd>.
        ```js
        const a = {
        ```
    </Tab>
</Tabs>

:::tip Tickets
Use `<Tab {a}>` and \\{this}, if a <b holds.

We import fish.<br />Daily.
:::
"""
# For each name: the source, its paragraphs as they are seen, and how much is left out.
SEEN = {
    "placeholders.md": (
        "<title> names it.\n\nA <title>no</title> b <title> c `</title>`\n\n- <object> is it\n\n"
        "<template>\n\n<script> is *code*.\n\n# End",
        "names it.|A b c </title>|is it|is code.|End",
        {"hidden element": 1},
    ),
    "closed.md": (
        "<div hidden>\n\nno\n\n</div>\n\nA <i hidden>![no](u)</i> <ruby>b<rt>no</ruby>\n\n"
        "<script>\nno\n\nno</script>\n\n<details><summary>More</summary>\n\nFolded\n</details>",
        "A b|More|Folded",
        {"hidden element": 3, "ruby annotation": 1},
    ),
    "formulas.md": (
        "If $x^2$ holds\n\n$$\nh = \\frac{a}{2}\n$$\n\n**$5**/**$10**, $5-$9 or [$7](a/$b)\n\n"
        "In dollars ($) or (C$), $5 each (US$)\n\n$HOME/$USER `$a$` ($$) or ($$)",
        "If holds|$5/$10, $5-$9 or $7|In dollars ($) or (C$), $5 each (US$)|"
        "$HOME/$USER $a$ ($$) or ($$)",
        {"formula": 2},
    ),
    "rows.md": (
        "a|b\n-|-\nc|[d]\ne\n|f|g|no\n\n1. h\n   - i\n2. j\n\n   k\n\n[d]: u\n",
        "a|b|c|d|e|f|g|h|i|j|k",
        {},
    ),
    "page.mdx": (
        MDX,
        "Ferries|Take the early boat, now.|Tickets|Use <Tab {a}> and {this}, if a <b holds.|"
        "We import fish. Daily.",
        {"code block": 2, "component": 5},
    ),
    "box.mdx": (
        "export const A = () => (\n <b>\n\n no\n </b>\n);\n\n:::info[A *title*]\nFree\n:::\nOn",
        "A title|Free|On",
        {"code block": 1},
    ),
    "reasoning.md": (
        "<think>\n**Add** it\n```\nno\n```\n</think>\n\nFour\n\n<think>Sum</think>Five",
        "Add it|Four|Sum|Five",
        {"code block": 1},
    ),
    "voices.vtt": (cues((1, 2, "<v Anna>Hello there</v><v Ben>hi")), "Hello there hi", {}),
    "prose.txt": ("<html> opens a <title>page</title>.", "<html> opens a <title>page</title>.", {}),
    "book.xhtml": ("<head><title/><script src='a'/></head><p>Read <a id='b'/>on", "Read on", {}),
    "cut.html": ("<td>a</td><td>b <math><mi>x</mi></math>c", "a|b c", {"formula": 1}),
    "old.html": ("<font size=1>a " * 600 + "<p hidden>no", "a " * 599 + "a", {"hidden element": 1}),
    "twice.vtt": (
        cues((1, 2, "Run!"), (2, 3, "Run!"), (3, 4, "- Go.\n- Bye."), (4, 5, "- Bye.")),
        "Run!|Run!|Go.|Bye.|Bye.",
        {},
    ),
    "rolling.vtt": (
        cues(
            *((1, 2, " \nwe<00:01.500><c> go</c>"), (2, 2.01, "we go\n "), (2.01, 3, "we go\non")),
            *((3, 3.01, "on"), (3.01, 4, "on\non"), (4, 5, "on\non\nnow"), (5, 6, "now")),
            *((7, 8, "then"), (7, 8, "then")),
        ),
        "we go on on now then",
        {"repeated line": 8},
    ),
    "ruby.vtt": (
        cues((1, 2, "<ruby>a<rt>no <b>no</b></rt></ruby> <ruby>b<rt>no</ruby> c")),
        "a b c",
        {"ruby annotation": 2},
    ),
}


@pytest.mark.parametrize("size", [1 << 16, 5])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("name", SEEN)
def test_what_is_seen_is_read_and_the_rest_is_counted(monkeypatch, name, newline, size):
    monkeypatch.setattr(documents, "PART_CHARACTERS", size)
    source, seen, left_out = SEEN[name]
    source, notes, paragraphs = source.replace("\n", newline), Notes(), {}
    text = PlainText(name, iter([source]))
    for part in split_document(text, "auto", LanguageDetector("en"), notes):
        for word, paragraph, start, end in zip(
            part.words.text.to_pylist(), part.text_of_word, part.starts, part.ends, strict=True
        ):
            paragraphs.setdefault(paragraph, []).append(word)
            assert (source[start], source[end - 1]) == (word[0], word[-1])
    assert "|".join(map(" ".join, paragraphs.values())) == seen
    assert {omission.what: omission.count for omission in notes.left_out} == left_out


@pytest.mark.parametrize(
    ("markup", "source"),
    [
        ("markdown", "今天的天\n气很好，\r\n**我们**\n去 Oslo\n玩。"),
        ("html", "<p>\n 今天的天 \n 气很好，\r\n<b>我们</b>\n<i>去</i> Oslo\n玩。\n</p>"),
    ],
)
def test_a_wrapped_line_of_chinese_gains_no_space(predictor, markup, source):
    found = predictor.predict(source, markup=markup, level="sentence")
    assert found.sentence.tolist() == ["今天的天气很好，我们去 Oslo 玩。"]
    assert cells(["한국\n사람"], markup).words.text.to_pylist() == ["한국", "사람"]


@pytest.mark.parametrize("source", ["a|b\n-|-\n" + "c|d\n" * 500, "- a\n- b\n" * 501])
def test_a_long_table_or_list_is_never_held_whole(monkeypatch, source):
    monkeypatch.setattr(documents, "PART_CHARACTERS", 50)
    monkeypatch.setattr(documents, "MAX_CHARACTERS", 200)
    parts = split_document(PlainText("a.md", iter([source])), "auto", LanguageDetector(), Notes())
    assert sum(len(part.words) for part in parts) == 1002


def test_code_blocks_are_counted(cogsig, predictor, tmp_path):
    (path := tmp_path / "a.md.gz").write_bytes(gzip.compress(b"Hi\n\n    a\n\nand\n```\nb\n```"))
    assert "Left out 2 code blocks" in cogsig("predict", path).err
    notes = predictor.predict("<pre>a</pre>Hi", markup="html").attrs["notes"]
    assert "Left out 1 code block" in notes[0]


def test_piped_subtitles_and_pages_declare_themselves(cogsig):
    for source, seen in ((SRT, SRT_SEEN), (PAGE, PAGE_SEEN)):
        run = cogsig("predict", "-", "--level", "sentence", stdin=source.encode())
        assert run.table().sentence.tolist() == seen


LINKED = """See [the Map][Old  map], [this], [that] and a note.[^1]

```
code

more code
```

Title
=====

- one

  still one
- two

    indented

<!-- a comment

that goes on -->

[old map]: https://a.org "A map"
[this]:
  https://b.org

[^1]: The café's note.
"""


@pytest.mark.parametrize("size", [1, 7, 50])
@pytest.mark.parametrize(
    ("name", "source"),
    [("a.md", README.split("---\n")[-1]), ("a.md", LINKED), ("a.html", PAGE), ("a.srt", SRT)],
    ids=["readme", "links", "page", "subtitles"],
)
def test_a_document_in_parts_is_read_as_when_whole(monkeypatch, request, name, source, size):
    def read():
        notes = Notes()
        parts = split_document(
            PlainText(name, iter([source])), "auto", LanguageDetector("en"), notes
        )
        columns = (
            (p.words.text.to_pylist(), p.text_of_word, p.sentence_ids, p.starts, p.ends, p.blocks)
            for p in parts
        )
        return [row for part in columns for row in zip(*part, strict=True)], notes.lines

    whole = read()
    monkeypatch.setattr(documents, "PART_CHARACTERS", size)
    request.getfixturevalue("streaming_at_once")
    assert read() == whole


@pytest.mark.parametrize(
    ("source", "markup"),
    [("> " * 5000 + "a", "markdown"), ("- " * 5000 + "a", "markdown"), ("<div>" * 5000, "html")],
    ids=["quotes", "lists", "divs"],
)
def test_deep_nesting_is_refused(predictor, source, markup):
    with pytest.raises(CogsigError, match="nested over 500 deep"):
        predictor.predict(source, markup=markup)


def test_a_row_that_is_nested_too_deep_is_named(cogsig, tmp_path):
    (path := tmp_path / "a.csv").write_text(f"text\nFine\n{'<div>' * 501}\n")
    assert "row 3: the markup is nested" in cogsig("predict", path, "--markup", "html").err


def test_tags_that_need_no_end_are_no_nesting():
    assert len(cells(["<p><font>a <li>b <tr><td>c " * 1000], "html").words) == 3000


def test_a_document_over_the_limit_is_refused(cogsig, tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "MAX_CHARACTERS", 100)
    (path := tmp_path / "a.md").write_text("word " * 30)
    assert "limit of 100 characters" in cogsig("predict", path).err
    assert len(cogsig("predict", path, "--markup", "none").table()) == 30


def test_tokens_of_an_address_inside_a_word_get_nothing(predictor):
    gaze = predictor.score_text("[Go](http://a.b), now", markup="markdown")
    found = gaze.on_tokens([(0, 1), (1, 3), (3, 15), (15, 17), (17, 21)])
    assert found.tolist() == [
        [0] * found.shape[1],
        *gaze.values[[0]].tolist(),
        [0] * found.shape[1],
        *gaze.values.tolist(),
    ]

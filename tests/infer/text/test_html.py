"""Seeded pages, read by cogsig and by Chromium."""

import html
import random
import re
from itertools import count

import pytest

from cogsig_infer.arrays import from_list
from cogsig_infer.notes import Notes
from cogsig_infer.text.language_detection import LanguageDetector
from cogsig_infer.text.markup import documents
from cogsig_infer.text.markup.reading import split_cells

# What cogsig leaves out on purpose, though a browser shows it.
HEAD = "<!DOCTYPE html><title>Tab</title><style>rt, pre, select, svg { display: none }</style>"
INNER_TEXTS = """pages => pages.map(page => {
    const frame = document.querySelector("iframe").contentDocument;
    frame.open();
    frame.write(page);
    frame.close();
    return frame.body.innerText;
})"""
ABSENT = [" hidden", " HIDDEN=''", ' style="color: red; DISPLAY : none !important"']
SHOWN = [' class="hidden"', ' style="--display:none"', " title='a > b'", " aria-hidden=true"]
STYLED = [" style=visibility:hidden", ' style="visibility: visible"']
UNSEEN = [
    *("<!-- <p>no -->", "<!-->", "<?no?>", "<![if no]>", "<style><p>no</style >"),
    *("<script type=x>'</p>no'</SCRIPT>", "<script type=x><!--<script>no</script>no--></script>"),
    *("<template><p>no<td></template>", "<noscript><p>no</noscript>", "<dialog>no</dialog>"),
    *(" <textarea></div>no</textarea> ", " <select><option>no<option>no</select> "),
    *(" <svg><title/><a><text>no</text></a><path/></svg> ", " <svg/> ", "<wbr>", "<br>", "</br>"),
]


class Author:
    """Writes pages whose words all differ."""

    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), count()

    def word(self):
        spelling = self.random.choice(["w{}x", "é{}x", "&eacute;{}x", "w{}&amp;x", "w{}&#120;"])
        return spelling.format(next(self.numbers))

    def some(self, write, depth, most=3):
        return "".join(write(depth) for _ in range(self.random.randint(1, most)))

    def element(self, name, content, end_is_optional=False, attributes=""):
        attributes += self.random.choice([*ABSENT, *SHOWN, *[""] * 18])
        end = "" if end_is_optional and self.random.random() < 0.7 else f"</{name}>"
        return f"<{self.random.choice([name, name.upper()])}{attributes}>{content}{end}"

    def inline(self, depth):
        kind = self.random.randrange(9 if depth else 5)
        if kind < 4:
            return self.word() + self.random.choice(["", " ", " ", "\n", "\r\n"])
        if kind == 4:
            return self.random.choice(UNSEEN)
        if kind == 5:
            return self.element("ruby", self.word() + self.element("rt", "no", True))
        name = self.random.choice(["b", "i", "font", "span", "sup"])
        return self.element(name, self.some(self.inline, depth - 1))

    def flow(self, depth):
        def inline():
            return self.some(self.inline, 2)

        def flow():
            return self.some(self.flow, depth - 1, 2)

        def several(names, content):
            return self.some(lambda _: self.element(self.random.choice(names), content(), True), 0)

        def rows():
            return several(["tr"], lambda: several(["td", "th"], flow))

        def table():
            caption = self.element("caption", inline(), True) * self.random.randrange(2)
            body = self.random.choice([rows, lambda: several(["thead", "tbody"], rows)])
            return self.element("table", caption + "<col>" * self.random.randrange(2) + body())

        def details():
            content = self.element("summary", inline()) + flow()
            return self.element("details", content, attributes=self.random.choice(["", " open"]))

        leaves = [
            inline,
            lambda: self.element("p", inline(), True),
            lambda: self.element(self.random.choice(["h1", "h2"]), inline()),
            lambda: "<hr><pre>no</pre>",
        ]
        branches = [
            lambda: self.element(self.random.choice(["div", "blockquote"]), flow()),
            lambda: self.element("ul", several(["li"], flow)),
            lambda: self.element("dl", several(["dt", "dd"], flow)),
            table,
            details,
        ]
        return self.random.choice(leaves + branches * bool(depth))()

    def soup(self):
        """Start and end tags in any order, between words that stand apart."""
        blocks = "p p div li ul dd h1 h2 section button table table tr td td caption tbody"
        formatting = "b b i a font nobr"
        parts = []
        for _ in range(30):
            name = self.random.choice(f"{blocks} {formatting} span".split())
            # A browser may move text into or out of an element later, but cogsig reads it once.
            hiding = [] if name == "span" else ABSENT[:2] + STYLED * (name in blocks.split())
            start = f"<{name}{self.random.choice([*hiding, *[''] * 12])}>"
            parts.append(self.random.choice([start, start, f"</{name}>", f" {self.word()} "]))
        return "".join(parts)


@pytest.fixture
def both(browser_page):
    """For each page, the words that cogsig reads and those that Chromium shows."""

    def read(bodies):
        pages = [HEAD + body for body in bodies]
        browser_page.set_content("<iframe></iframe>")
        seen = [text.split() for text in browser_page.evaluate(INNER_TEXTS, pages)]
        split = split_cells(from_list(pages), "html", LanguageDetector("en"), Notes(), "pages")
        found = [[] for _ in pages]
        words = split.words.text.to_pylist()
        for word, at, start, end in zip(
            words, split.text_of_word, split.starts, split.ends, strict=True
        ):
            found[at].append(word)
            typed, parts = html.unescape(pages[at][start:end]), re.findall(r"[wé].*?x", word)
            assert typed.startswith(parts[0])
            assert typed.endswith(parts[-1])
        assert sum(map(len, seen)) > 3 * len(pages)
        return zip(bodies, found, seen, strict=True)

    return read


@pytest.mark.parametrize("part_characters", [1 << 16, 23], ids=["whole", "in parts"])
def test_pages_without_their_optional_tags(both, monkeypatch, part_characters):
    monkeypatch.setattr(documents, "PART_CHARACTERS", part_characters)
    authors = map(Author, range(part_characters, part_characters + 200))
    for body, found, seen in both([author.some(author.flow, 3, 4) + "\r\n" for author in authors]):
        assert found == seen, body


def test_misnested_tags(both):
    for body, found, seen in both([Author(seed).soup() for seed in range(500)]):
        # `innerText` leaves no gap for an invisible block, though the screen does.
        seen = re.findall(r"[wé]\d+&?x", "".join(seen))
        # A browser moves text that stands between a table's cells, and cogsig does not.
        assert (sorted(found) == sorted(seen)) if "<table" in body else (found == seen), body

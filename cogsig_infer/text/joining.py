"""Join a treebank's tokens, such as `did`, `n't` and `,`, into the words that were printed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogsig_infer.arrays import (
    Strings,
    from_buffers,
    from_list,
    string_buffers,
    to_arrow,
    to_numpy,
)
from cogsig_infer.measures import MEASURES, Z_SCORES
from cogsig_infer.text.characters import SCRIPTS, classified
from cogsig_infer.text.language_detection import LanguageDetector
from cogsig_infer.text.markers import without_markers
from cogsig_infer.text.splitting import sentence_offsets
from cogsig_infer.words import STOPS, Words, offsets_of
from cogsig_kernels import characters as kind
from cogsig_kernels.jit import Bytes, CodePoints, Flags, Floats, Ints, Ints32

# What a token does when it stands alone.
_LEANS_BACK, _LEANS_ON, _PROVES, _SPACED_IN_FRENCH, _QUOTE, _APOSTROPHE, _LINKS, _DIVIDES = (
    1 << bit for bit in range(8)
)
_CLITICS = "n't 's 're 've 'll 'd 'm"
_ROLES = {
    _LEANS_BACK | _PROVES: f". , 。 ， 、 ، '' -RRB- {_CLITICS} {_CLITICS.upper()} "
    + _CLITICS.replace("'", "’"),
    _LEANS_BACK | _PROVES | _SPACED_IN_FRENCH: "? ! ; ？ ！ ؟",
    _LEANS_BACK | _SPACED_IN_FRENCH: ": % ?? ??? !! !!! !!!! ?! !?",
    _LEANS_BACK: ") ] } > … .. ... .... ； ： ） 」 』 》 । ؛ -RSB- -RCB-",
    _LEANS_ON | _PROVES: "`` -LRB-",
    _LEANS_ON: "( [ { < ` ‘ ¿ ¡ $ £ # （ 「 『 《 -LSB- -LCB-",
    _LEANS_BACK | _LEANS_ON: "@-@ @,@ @.@",
    _QUOTE: '" “ ” „',
    _QUOTE | _SPACED_IN_FRENCH: "« »",
    _APOSTROPHE: "' ’",
    _LINKS: "- /",
    _DIVIDES: "— --",
}
_PRINTED = {
    **{"``": '"', "''": '"', "`": "'", "@-@": "-", "@,@": ",", "@.@": "."},
    **{"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"},
}
"""The Penn Treebank's and WikiText's stand-ins."""
_STAND_INS = from_list([*_PRINTED])
_ELISIONS = "c d j l m n s t qu jusqu lorsqu puisqu un all dall dell nell sull quest"
_ONLY_IN = {
    "en": {_LEANS_BACK: "nt"},
    "fr": {_LEANS_BACK: "-t -il -ils -elle -elles -on -je -tu -nous -vous -ce -ci -là"},
}
_WIDE_OPENERS, _WIDE_CLOSERS = (
    [*map(ord, marks)] for marks in ("（「『《", "。，、：；！？）」』》")
)
_COMMA, _ASCII_STOPS = ord(","), [ord(stop) for stop in STOPS if stop.isascii()]


@dataclass(frozen=True)
class Shares:
    """How tokens make up words."""

    tokens: Strings
    word_of_token: Ints
    fractions: Floats
    """Each token's part of its word, by length. A marker, such as `<s>`, has none."""

    def between(self, first: int, stop: int) -> tuple[slice, "Shares"]:
        """The tokens of words `first` up to `stop`."""
        rows = slice(*np.searchsorted(self.word_of_token, [first, stop]).tolist())
        own = self.tokens[rows], self.word_of_token[rows] - first, self.fractions[rows]
        return rows, Shares(*own)

    def apart(self, words: Words) -> Words:
        """The sentences of `words`, as tokens again."""
        return words.recut(self.tokens, self.word_of_token.searchsorted)

    def of(self, values: Floats, names: Sequence[str]) -> Floats:
        """Tokens × columns. A word's fixations are shared out, and anything else is repeated."""
        shared = values[self.word_of_token]
        for column, name in zip(shared.T, names, strict=True):
            if name == "skip":  # Its chance of a fixation is what a token has a part of.
                column += (1 - column) * (1 - self.fractions)
            elif name in MEASURES and MEASURES[name].unit != Z_SCORES:
                column *= self.fractions
        return shared

    @property
    def after_markers(self) -> Ints:
        """The words that come right after one."""
        is_read = self.fractions > 0
        return self.word_of_token[1:][is_read[1:] & ~is_read[:-1]]


def unmarked(tokens: Strings) -> Strings:
    """Without language models' markers, so that some are empty. If none is empty, `tokens`.

    A token that was only `<EOS>` arrives empty, and counts as a marker too.
    """
    offsets, data = string_buffers(tokens)
    content = data[offsets[0] : offsets[-1]]
    if (offsets[1:] > offsets[:-1]).all():
        if not len(brackets := np.flatnonzero((content == ord("<")) | (content == ord("[")))):
            return tokens
        suspects = np.searchsorted(offsets, (brackets + offsets[0]).astype(np.int32), "right") - 1
        if not len(without_markers(pc.unique(tokens.take(to_arrow(suspects))))[1]):
            return tokens
    coded = pc.dictionary_encode(tokens)
    bare: Strings = pc.utf8_trim_whitespace(without_markers(coded.dictionary)[0])
    return bare.take(coded.indices)


def are_split(tokens: Words, documents: Ints) -> Flags:
    """For each document, whether its marks and clitics stand alone more often than attached.

    `documents` are offsets into the sentences.
    """
    offsets, data = string_buffers(tokens.text)
    if not len(data):
        return np.zeros(len(documents) - 1, bool)
    roles, last = _roles(tokens), data[offsets[1:] - 1]
    is_last = np.zeros(len(tokens), bool)
    is_last[tokens.offsets[1:] - 1] = True
    marked = (last == _COMMA) | (is_last & np.isin(last, _ASCII_STOPS))
    attached = marked & (roles == 0) & (np.diff(offsets) > 1)
    votes = offsets_of((roles & _PROVES > 0).astype(np.int64) - attached)
    return np.diff(votes[tokens.offsets[documents]]) > 0


def join_tokens(
    tokens: Words,
    split: Flags | None = None,
    space_after: Flags | None = None,
    printed: Strings | None = None,
) -> tuple[Words, Shares]:
    """The same sentences as printed words. The tokens' languages should have been detected.

    Args:
        tokens: Sentences of tokens.
        split: For each sentence, whether to join it; by default all are.
        space_after: For each token, where that is known. Otherwise, the rules of print decide.
        printed: Each token as printed, if not as spelt. An empty one is part of the token before.
    """
    if (bare := unmarked(tokens.text)) is tokens.text:
        return _joined(tokens, split, space_after, printed)
    is_read = np.diff(string_buffers(bare)[0]) > 0
    kept, firsts = is_read.copy(), tokens.offsets[:-1]
    kept[firsts] |= ~np.logical_or.reduceat(is_read, firsts)  # No sentence may be empty.
    before, rows = offsets_of(kept.astype(np.int64)), to_arrow(kept)
    words, shares = _joined(
        Words(bare.filter(rows), before[tokens.offsets], tokens.languages),
        split,
        # As in running text, a marker separates the words on either side of it.
        None if space_after is None else (space_after | ~is_read | np.roll(~is_read, -1))[kept],
        None if printed is None else printed.filter(rows),
    )
    # A marker goes with the token before it, or else with its sentence's first.
    nearest = np.maximum(before[1:] - 1, np.repeat(before[firsts], tokens.lengths))
    fractions = shares.fractions[nearest] * is_read
    return words, Shares(tokens.text, shares.word_of_token[nearest], fractions)


def _joined(
    tokens: Words, split: Flags | None, space_after: Flags | None, printed: Strings | None
) -> tuple[Words, Shares]:
    roles = _roles(tokens)
    if split is not None:
        roles[~np.repeat(split, tokens.lengths)] = 0
    opens = ~(
        _by_rule(tokens, roles) if space_after is None else _as_marked(tokens, roles, space_after)
    )
    text = _unescaped(tokens.text if printed is None else printed, roles)
    offsets, data = string_buffers(text)
    opens &= offsets[1:] > offsets[:-1]
    opens[tokens.offsets[:-1]] = True
    edges = offsets_of(opens.astype(np.int64))
    words = from_buffers(offsets[np.append(opens, True)], data)
    word_of_token = edges[1:] - 1
    lengths = np.maximum(to_numpy(pc.utf8_length(text if printed is None else tokens.text)), 1)
    fractions = (lengths / np.bincount(word_of_token, lengths)[word_of_token]).astype(np.float32)
    shares = Shares(tokens.text, word_of_token, fractions)
    return Words(words, edges[tokens.offsets], tokens.languages), shares


def join_lists(
    tokens: Strings, edges: Ints, detector: LanguageDetector
) -> tuple[Words, Shares, Ints]:
    """Lists of words or tokens as sentences of printed words. Also gives each sentence's list.

    List `n` is `tokens[edges[n]:edges[n + 1]]`, and is one of the `detector`'s texts.
    """
    paragraphs, filled = detector.of_paragraphs(tokens, edges), np.append(np.diff(edges) > 0, True)
    lists = paragraphs.of_tokens(Words(tokens, edges[filled]))
    words, shares = join_tokens(lists, are_split(lists, np.arange(lists.sentence_count + 1)))
    words, of_sentence = in_sentences(words, shares, detector.given)
    words = paragraphs.joined(words.text, shares.word_of_token).of_sentences(words)
    return words, shares, np.flatnonzero(filled)[of_sentence]


def in_sentences(texts: Words, shares: Shares | None, given: str | None) -> tuple[Words, Ints]:
    """Divide whole texts at their punctuation and markers. Also gives each sentence's text.

    `given` is the user's choice of languages. The sentences have none yet.
    """
    offsets = sentence_offsets(texts.text, texts.offsets, given)
    offsets = np.union1d(offsets, shares.after_markers) if shares else offsets
    return Words(texts.text, offsets), np.searchsorted(texts.offsets, offsets[:-1], "right") - 1


def _by_rule(tokens: Words, roles: Ints) -> Flags:
    """Whether each token was printed against the one before it."""
    back, on = roles & _LEANS_BACK > 0, roles & _LEANS_ON > 0
    sentence_of = tokens.sentence_of_word
    for mark in (_QUOTE, _APOSTROPHE):
        at = np.flatnonzero(roles & mark)
        sentences = sentence_of[at]
        is_second = (np.arange(len(at)) - np.searchsorted(sentences, sentences)) % 2 == 1
        is_last = np.arange(len(at)) + 1 == np.searchsorted(sentences, sentences, "right")
        closes = is_second | (is_last & (at > tokens.offsets[sentences]))
        back[at], on[at] = closes, ~closes
    at = np.flatnonzero(roles & _LINKS)
    at = at[(at > tokens.offsets[sentence_of[at]]) & (at + 1 < tokens.offsets[sentence_of[at] + 1])]
    # A hyphen joins words, but a dash stands beside marks or before a capital.
    (_, before), (_, after) = _ends(tokens, at - 1, last=True), _ends(tokens, at + 1)
    at = at[(before >= kind.DIGIT) & (after >= kind.DIGIT) & (after != kind.UPPER)]
    back[at] = on[at] = True
    back[1:] |= on[:-1]
    return back


def _as_marked(tokens: Words, roles: Ints, space_after: Flags) -> Flags:
    """As `_by_rule`. Like running text, this divides at a dash, and in scripts without spaces."""
    back = np.append(False, ~space_after[:-1])[: len(tokens)]
    at = np.flatnonzero(back)
    at = at[(roles[at] & ~_LEANS_ON == 0) & (roles[at - 1] & (_LEANS_ON | _QUOTE) == 0)]
    (before, _), (after, _) = _ends(tokens, at - 1, last=True), _ends(tokens, at)
    unspaced = _is_unspaced(before, _WIDE_CLOSERS) | _is_unspaced(after, _WIDE_OPENERS)
    back[at[unspaced | (roles[at - 1] & _DIVIDES > 0)]] = False
    return back


def _ends(tokens: Words, rows: Ints, last: bool = False) -> tuple[CodePoints, Bytes]:
    """The first or last character of some tokens, `classified`."""
    part = (-1, None) if last else (0, 1)
    offsets, data = string_buffers(pc.utf8_slice_codeunits(tokens.text.take(to_arrow(rows)), *part))
    return classified(str(data[: offsets[-1]].data, "utf-8"))


def _is_unspaced(points: CodePoints, marks: list[int]) -> Flags:
    scripts = kind.look_up(points, table=SCRIPTS)
    in_script: Flags = (scripts != kind.SPACED) & (scripts != kind.HANGUL)
    return in_script | np.isin(points, marks)


def _unescaped(text: Strings, roles: Ints) -> Strings:
    rows = np.flatnonzero(roles)
    found = _places(text.take(to_arrow(rows)), _STAND_INS)
    if not (escaped := found >= 0).any():
        return text
    picks = np.arange(len(text))
    picks[rows[escaped]] = len(text) + found[escaped]
    return pa.concat_arrays([text, from_list([*_PRINTED.values()])]).take(to_arrow(picks))


def _roles(tokens: Words) -> Ints:
    def of_one_language(part: Words) -> Ints:
        known, roles = _known(part.language)
        found: Ints = roles[_places(part.text, known)]
        return found

    return tokens.map_languages(of_one_language)


@cache
def _known(language: str | None) -> tuple[Strings, Ints]:
    """The tokens that have a role, and their roles, with a last 0 for any other token."""
    lists = [*_ROLES.items(), *_ONLY_IN.get(language or "", {}).items()]
    roles = {token: role for role, tokens in lists for token in tokens.split()}
    if language in ("fr", "it", "ca"):
        stems = f"{_ELISIONS} {_ELISIONS.title()}".split()
        roles |= {stem + mark: _LEANS_ON | _PROVES for stem in stems for mark in "'’"}
    if language == "fr":
        roles = {token: role for token, role in roles.items() if not role & _SPACED_IN_FRENCH}
    return from_list([*roles]), np.array([*roles.values(), 0])


def _places(text: Strings, among: Strings) -> Ints32:
    """Each string's place `among` some, or -1."""
    return to_numpy(pc.coalesce(pc.index_in(text, among), to_arrow(np.full(len(text), -1, "i4"))))

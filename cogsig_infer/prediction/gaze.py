"""Predictions by character span, for tools that have a tokenizer of their own."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from cogsig_infer.errors import CogsigError
from cogsig_infer.words import offsets_of
from cogsig_kernels.jit import Flags, Floats, Ints


@dataclass(frozen=True)
class Spans:
    """Stretches of text, in order and apart. Each is part of a numbered word or message."""

    starts: Ints
    ends: Ints
    numbers: Ints

    def first_under(self, starts: Ints, ends: Ints) -> Ints:
        """For each token, the number of the first span that it overlaps, or -1."""
        if not len(self.numbers):
            return np.full(len(starts), -1)
        span = self.ends[:-1].searchsorted(starts, "right")
        overlaps = np.maximum(starts, self.starts[span]) < np.minimum(ends, self.ends[span])
        return np.where(overlaps, self.numbers[span], -1)

    def all_under(self, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
        """Every pair of a token and a span that overlap: the token's place, and the span's."""
        first = np.searchsorted(self.ends, starts, "right")
        counts = np.maximum(np.searchsorted(self.starts, ends) - first, 0) * (starts < ends)
        tokens = np.repeat(np.arange(len(starts)), counts)
        return tokens, np.arange(len(tokens)) + (first - offsets_of(counts)[:-1])[tokens]

    def within(self, starts: Ints, ends: Ints) -> "Spans":
        """The parts of these spans that lie in some others, which are also in order and apart."""
        others, own = self.all_under(starts, ends)
        starts, ends = starts[others], ends[others]
        return Spans(
            np.maximum(self.starts[own], starts),
            np.minimum(self.ends[own], ends),
            self.numbers[own],
        )


@dataclass(frozen=True)
class Gaze:
    """Predictions for one text."""

    values: Floats
    """Words × measures."""
    starts: Ints
    """Word `w` is `text[starts[w]:ends[w]]`."""
    ends: Ints
    sentence_ids: Ints
    length: int
    """The text's, in characters."""
    shown: tuple[Ints, Ints] | None = None
    """Where there is markup, the starts and ends of all that is not: a word may hold a tag."""

    def on_tokens(self, spans: ArrayLike, fill: float = 0.0, divide: bool = False) -> Floats:
        """Tokens × measures: each token takes the values of the first word that it overlaps.

        Args:
            spans: Any tokenizer's `(start, end)` character offsets for this text, in order.
            fill: For a token that is part of no word, such as padding or a marker.
            divide: Share each word's values equally among its tokens, so that sums hold. A token
                that covers several words adds up its shares of them.
        """
        pairs = np.asarray(spans, np.int64)
        if pairs.size and (pairs.shape[-1:] != (2,) or max(pairs.shape[:-2], default=1) > 1):
            raise CogsigError(f"Expected one text's (start, end) spans, not shape {pairs.shape}.")
        starts, ends = pairs.reshape(-1, 2).T
        self._check(starts, ends)
        words = Spans(self.starts, self.ends, np.arange(len(self.values)))
        words = words.within(*self.shown) if self.shown else words
        # The offsets may be those of a truncated text.
        scored = ScoredWords(self.values, words, np.zeros_like(self.starts))
        return scored.on_tokens(starts, ends, fill, divide, truncated=np.ones(1, bool))[0]

    def _check(self, starts: Ints, ends: Ints) -> None:
        if (outside := (starts < 0) | (ends < starts) | (ends > self.length)).any():
            token = int(outside.argmax())
            raise CogsigError(
                f"Token {token} spans ({starts[token]}, {ends[token]}), which is no part of this "
                f"text of {self.length:,} characters. Give character offsets into the same text."
            )
        tokens = np.flatnonzero(starts < ends)
        # Byte-level tokens may share the one character that they cut in two.
        if (goes_back := starts[tokens[1:]] < ends[tokens[:-1]] - 1).any():
            raise CogsigError(
                f"The offsets start again at token {tokens[goes_back.argmax() + 1]}, as they do "
                "for a list of words or a pair of texts. For those, use Predictor.for_tokens."
            )


@dataclass(frozen=True)
class ScoredWords:
    """The words of some texts, ready to be lined up with tokens."""

    values: Floats
    spans: Spans
    """Where the words stand. Markup may cut one into several spans, or a template leave it out."""
    text_of_word: Ints

    def on_tokens(
        self, starts: Ints, ends: Ints, fill: float, divide: bool, truncated: Flags
    ) -> tuple[Floats, Flags]:
        """Tokens × measures, and whether each token is part of a word.

        `truncated` says, for each text, whether the tokens may stop short of its ends.
        """
        first = self.spans.first_under(starts, ends)
        if not divide:
            filler = np.full((1, self.values.shape[1]), fill, np.float32)
            return np.concatenate([self.values, filler]).take(first, axis=0), first >= 0
        tokens, words = self._pairs(starts, ends, truncated)
        shares = self.values[words] / np.bincount(words)[words, None].astype(np.float32)
        sums = [np.bincount(tokens, column, len(starts)) for column in shares.T]
        values = np.stack(sums, axis=1).astype(np.float32)
        values[first < 0] = fill
        return values, first >= 0

    def _pairs(self, starts: Ints, ends: Ints, truncated: Flags) -> tuple[Ints, Ints]:
        """Each token and word that belong together, once."""
        tokens, spans = self.spans.all_under(starts, ends)
        words = self.spans.numbers[spans]
        is_new = (np.diff(tokens, prepend=-1) != 0) | (np.diff(words, prepend=-1) != 0)
        tokens, words = tokens[is_new], words[is_new]

        # A tokenizer may drop a whole word, as BERT's does a lone accent or U+FFFD. Its values
        # go to the token before it in its text, or else to the one after.
        has_token = np.bincount(words, minlength=len(self.values)) > 0
        dropped = np.unique(self.spans.numbers[~has_token[self.spans.numbers]])
        if not len(dropped):
            return tokens, words
        order = np.argsort(words, kind="stable")
        after = np.searchsorted(words[order], dropped)
        texts, own = np.append(self.text_of_word[words[order]], -1), self.text_of_word[dropped]
        has_before, has_after = texts[after - 1] == own, texts[after] == own
        kept = np.where(truncated[own], has_before & has_after, has_before | has_after)
        nearest = tokens[order[(after - has_before)[kept]]]
        return np.append(tokens, nearest), np.append(words, dropped[kept])


def origins_of(texts: list[str]) -> Ints:
    """Where each text starts, and the last one ends, if offsets run on through them."""
    return offsets_of(np.fromiter(map(len, texts), np.int64, len(texts)))

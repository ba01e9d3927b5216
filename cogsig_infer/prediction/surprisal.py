"""`--add surprisal`: a language model reads each token in its sentence, or in its text."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise
from typing import TYPE_CHECKING

import numpy as np

from cogsig_infer.arrays import to_list
from cogsig_infer.devices import Device
from cogsig_infer.errors import CogsigError
from cogsig_infer.features.exports import DEFAULT_LANGUAGE_MODEL, open_export
from cogsig_infer.inputs.batches import Batch
from cogsig_infer.notes import Notes
from cogsig_infer.progress import Progress
from cogsig_infer.text.joining import Shares
from cogsig_infer.text.language_detection import OtherLanguage
from cogsig_infer.text.languages import LANGUAGES, UNLISTED, UNSPACED, or_unlisted
from cogsig_kernels.jit import Doubles

if TYPE_CHECKING:
    from cogsig_infer.features.word_probability import LanguageModel

_DASHES = ("—", "--")
"""Running text is divided after these, though no space follows."""


@dataclass(frozen=True)
class Surprisal:
    """A language model that each process opens once it is needed."""

    name: str
    device: Device
    threads: int | None
    _models: "dict[int, LanguageModel]" = field(default_factory=dict)

    def added_to(
        self, batches: Iterable[Batch], source: str, notes: Notes, progress: Progress
    ) -> Iterator[Batch]:
        """The same batches with surprisal, each held back until its last context is complete."""
        held: deque[Batch] = deque()
        unfinished: list[str] = []
        ready: Doubles = np.zeros(0)
        for batch in chain(self._in_its_language(batches, source, notes, progress), [None]):
            contexts = [unfinished]
            if batch is not None:
                held.append(batch)
                printed, firsts = _printed(batch), batch.tokens.offsets[:-1]
                firsts = firsts if batch.opens_text is None else firsts[batch.opens_text]
                ending, *others = (printed[a:b] for a, b in pairwise([0, *firsts, len(printed)]))
                unfinished += ending  # These tokens go on with an earlier batch's text.
                contexts += others
                unfinished = [] if batch.opens_text is None else contexts.pop()
            if whole := [tuple(context) for context in contexts if context]:
                ready = np.append(ready, self._model(progress).surprisals(whole, progress))
            while held and len(ready) >= (tokens := len(held[0].tokens)):
                yield replace(held.popleft(), surprisal=ready[:tokens])
                ready = ready[tokens:]

    def _model(self, progress: Progress) -> "LanguageModel":
        from cogsig_infer.features.word_probability import LanguageModel

        if (process := os.getpid()) not in self._models:
            export = open_export(self.name, progress)
            self._models[process] = LanguageModel(export, self.device, self.threads)
        return self._models[process]

    def known_language(self, progress: Progress) -> str | None:
        """The only language that the model knows, if it declares one."""
        # The default is known to be English, so it is not downloaded only to be refused.
        known = "en" if self.name == DEFAULT_LANGUAGE_MODEL else self._model(progress).language
        return None if known == UNLISTED else known

    def _in_its_language(
        self, batches: Iterable[Batch], source: str, notes: Notes, progress: Progress
    ) -> Iterator[Batch]:
        """A document in another language is refused. A part of one gets a note."""
        known = self.known_language(progress)
        knows = f"{self.name} knows only {(own := LANGUAGES[or_unlisted(known or '')].name)}"
        try:
            for batch in batches:
                if known and (batch.words.by_language[1] != known).any():
                    notes.add(f"{knows}, so trust surprisal less where {source} leaves it.")
                yield batch
        except OtherLanguage as error:
            found, opening = error.args
            raise CogsigError(
                f"{source} has text in {found} (near {opening!r}), and {knows}.\nName a "
                f"--language-model for it or, if it is {own} after all, say --language {known}."
            ) from None


def _printed(batch: Batch) -> list[str]:
    """Each token as the model should read it, with the space after it if there is one."""
    from cogsig_infer.features.subwords import plain

    words = batch.words
    typed = [plain(word) for word in to_list(words.text)]
    unspaced = np.isin(words.languages_at(), UNSPACED)
    is_last = words.positions == np.repeat(words.lengths - 1, words.lengths)
    following = ["" if last else typed[at + 1] for at, last in enumerate(is_last.tolist())]
    spaces = list(map(_space_between, typed, following, unspaced.tolist()))
    if batch.shares is None:
        return [word + space for word, space in zip(typed, spaces, strict=True)]
    return _cut_into_tokens(typed, spaces, batch.shares)


def _cut_into_tokens(words: list[str], spaces: list[str], shares: Shares) -> list[str]:
    """By length, since a token such as `-LRB-` need not be spelt as it is printed."""
    pieces, before, done = [], -1, 0.0
    for at, share in zip(shares.word_of_token.tolist(), shares.fractions.tolist(), strict=True):
        word, begun = words[at], done if at == before else 0.0
        done = begun + share
        start, stop = round(begun * len(word)), round(done * len(word))
        pieces.append(word[start:stop] + (spaces[at] if start < stop == len(word) else ""))
        before = at
    return pieces


def _space_between(word: str, following: str, in_unspaced_language: bool) -> str:
    if not word:
        return ""
    if in_unspaced_language:
        return " " if following and (word[-1] + following[0]).isascii() else ""
    return "" if following and word.endswith(_DASHES) and word not in _DASHES else " "

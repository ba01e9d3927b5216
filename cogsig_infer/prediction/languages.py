"""What to say of the languages that an input turned out to be in."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from cogsig_infer.corpora import Corpus
from cogsig_infer.features.prose import ProseCount
from cogsig_infer.inputs.options import ReadOptions
from cogsig_infer.inputs.tokens import as_printed
from cogsig_infer.inputs.word_tables import WordRows
from cogsig_infer.notes import Notes
from cogsig_infer.text.language_detection import LanguageDetector
from cogsig_infer.text.languages import LANGUAGES, UNLISTED
from cogsig_infer.words import Words

_NAMED = 4


@dataclass(frozen=True)
class LanguageWatch:
    """Follows one input through one model."""

    detector: LanguageDetector
    prose: ProseCount
    sentences: Counter[str] = field(default_factory=Counter)
    """How many are in each language. A run of words in another script counts as one."""

    def printed(self, rows: WordRows, corpus: Corpus | None, notes: Notes) -> WordRows:
        """`as_printed`, for a whole word table. A known corpus declares its own language."""
        declared = corpus.language if corpus else None
        detector = replace(self.detector, given=self.detector.given or declared)
        [printed] = as_printed([rows], detector, ReadOptions(notes=notes), notes)
        self.add(printed.words)
        return printed

    def add(self, words: Words) -> None:
        """Count a batch whose languages have been detected."""
        self.prose.sample(words)
        assert words.languages is not None
        if len(own := words.languages) and (own == own[0]).all():  # Far quicker than to count.
            self.sentences[own.item(0)] += len(own)
        else:
            self.sentences.update(own.tolist())
        if words.stretches:
            edges, languages = words.stretches
            around = words.languages[words.offsets.searchsorted(edges[:-1], "right") - 1]
            self.sentences.update(languages[languages != around].tolist())

    def report(self, source: str, notes: Notes, files: Sequence[str] = ()) -> None:
        """Once the input has been read. `files` are its parts, if it has several."""
        if not self.sentences:
            return
        for name in files or [source]:
            notes.understand(name, f"in {self._counted(list(self.sentences))}")
        notes.add(*self._cautions(source))
        listed = {*self.prose.rule.languages} - {UNLISTED}
        explained = sum(n for code, n in self.sentences.items() if code not in listed)
        if 2 * explained < self.sentences.total():
            notes.add(*self.prose.notes(source))

    def _cautions(self, source: str) -> Iterator[str]:
        known = self.prose.rule.languages
        override = "" if self.detector.given else " If that is wrong, name the --language."
        if unknown := [code for code in self.sentences if code not in known]:
            own = LANGUAGES[known[0]].name if len(known) == 1 else "other languages"
            yield (
                f"{source} has text in {self._counted(unknown)}, and this model knows only "
                f"{own}, so trust those values less.{override}"
            )
        elif UNLISTED in self.sentences:
            yield (
                f"{source} has text in {self._counted([UNLISTED])}, which is predicted from "
                f"spelling alone.{override}"
            )

    def _counted(self, codes: list[str]) -> str:
        counts = self.sentences
        if len(counts) == 1:
            return LANGUAGES[codes[0]].name
        codes = sorted(codes, key=lambda code: (-counts[code], code))
        named = [f"{LANGUAGES[code].name} ({_sentences(counts[code])})" for code in codes[:_NAMED]]
        rest = sum(counts[code] for code in codes[_NAMED:])
        return ", ".join([*named, f"others ({_sentences(rest)})"] if rest else named)


def _sentences(count: int) -> str:
    return f"{count:,} sentence{'s' * (count > 1)}"

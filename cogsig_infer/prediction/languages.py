"""What to say of the languages that an input turned out to be in."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from cogsig_infer.corpora import Corpus
from cogsig_infer.features.prose import ProseCount
from cogsig_infer.notes import Notes
from cogsig_infer.text.language_detection import UNDIVIDED, LanguageDetector
from cogsig_infer.text.languages import LANGUAGES, UNLISTED
from cogsig_infer.words import Words

_NAMED = 4


@dataclass(frozen=True)
class LanguageWatch:
    """Follows one input through one model."""

    detector: LanguageDetector
    prose: ProseCount

    def detected(self, words: Words, corpus: Corpus | None) -> Words:
        """For an input that is one document, and is all here. A known corpus declares its own."""
        declared = corpus.language if corpus else None
        detector = replace(self.detector, given=self.detector.given or declared)
        words = detector.of_words(words)
        detector.check(words.text, words.language or detector.first)
        self.prose.sample(words)
        return words

    def report(self, source: str, notes: Notes, files: Sequence[str] = ()) -> None:
        """Once the input has been read. `files` are its parts, if it has several."""
        documents = self.detector.documents
        if not documents:
            return
        for name in files or [source]:
            notes.understand(name, f"in {self._counted(list(documents))}")
        notes.add(*self._cautions(source))
        listed = {*self.prose.rule.languages} - {UNLISTED}
        explained = sum(n for code, n in documents.items() if code not in listed)
        if 2 * explained < documents.total() and not self.detector.strays:
            notes.add(*self.prose.notes(source))

    def _cautions(self, source: str) -> Iterator[str]:
        documents, known = self.detector.documents, self.prose.rule.languages
        override = "" if self.detector.given else " If that is wrong, name the --language."
        if unknown := [code for code in documents if code not in known]:
            own = _name(known[0]) if len(known) == 1 else "other languages"
            yield (
                f"{source} has text in {self._counted(unknown)}, and this model knows only "
                f"{own}, so trust those values less.{override}"
            )
        elif UNLISTED in documents:
            yield (
                f"{source} has text in {self._counted([UNLISTED])}, which is predicted from "
                f"spelling alone.{override}"
            )
        if strays := self.detector.strays:
            parts = ", ".join(f"{_name(code)} (near {at!r})" for code, at in strays.items())
            yield (
                f"{source} is one document, so all of it was read as {_name(*documents)}, but "
                f"parts are in {parts}. Give each language its own file, or rows of a text table."
            )

    def _counted(self, codes: list[str]) -> str:
        documents = self.detector.documents
        if len(documents) == 1:
            return _name(codes[0])
        codes = sorted(codes, key=lambda code: -documents[code])
        named = [f"{_name(code)} ({_texts(documents[code])})" for code in codes[:_NAMED]]
        rest = sum(documents[code] for code in codes[_NAMED:])
        return ", ".join([*named, f"others ({_texts(rest)})"] if rest else named)


def _name(code: str) -> str:
    return "a script without spaces" if code == UNDIVIDED else LANGUAGES[code].name


def _texts(count: int) -> str:
    return f"{count:,} text{'s' * (count > 1)}"

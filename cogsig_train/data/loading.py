"""Read the corpora that `train` learns from, and those that it borrows from."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs.options import ReadOptions
from cogsig_infer.inputs.roles import find_measure
from cogsig_infer.inputs.sources import Input, Sources, is_corpus, listed_sources, open_source
from cogsig_infer.notes import Notes
from cogsig_infer.recordings.gaze_table import GazeTable, read_recorded
from cogsig_infer.tables import Source, find_column
from cogsig_infer.text.language_detection import LanguageDetector
from cogsig_infer.text.languages import LANGUAGES, UNLISTED
from cogsig_train.data.merging import language_of, pool
from cogsig_train.data.official_tests import refuse_test_sets
from cogsig_train.settings import NONE, RecipeSettings

_MOST_SHARED = 0.05
"""The share of its sentences that a borrowed corpus may have in common with the training data. It
is not zero, since a few short sentences, such as "Yes.", are in any two corpora."""


def read_corpora(
    data: Sources, measures: Sequence[str], options: ReadOptions, others: Sequence[str | Path] = ()
) -> list[GazeTable]:
    """Per-reader files are one experiment, and so one corpus. Anything else is a corpus each.

    `others` are the files that a recipe will read. A column that the user names may be theirs.
    """
    refuse_test_sets([*listed_sources(data), *others])
    groups: list[list[Input]] = []
    exports: list[Input] = []
    theirs = _roles_named_in(others, options)
    for source in listed_sources(data):
        opened = _open_without(theirs, source, options)
        is_file = isinstance(source, str | Path) and not opened.corpus
        if is_file and opened.holds_recordings:
            if not exports:  # The experiment takes the place of its first file.
                groups.append(exports)
            exports.append(opened)
        else:
            groups.append([opened])
    if len(groups) == 1:
        return [read_recorded(groups[0], options, measures=measures)]
    corpora = _spelt_alike([read_recorded(group, options, preferred=measures) for group in groups])
    if absent := [
        name for name in measures if not any(find_measure(c.measures, name) for c in corpora)
    ]:
        raise CogsigError(f"None of the corpora has a column {absent[0]}.")
    for corpus in corpora:
        if measures and not any(find_measure(corpus.measures, name) for name in measures):
            raise CogsigError(f"{corpus.name} has none of {', '.join(measures)}. Leave it out.")
    return corpora


def _roles_named_in(sources: Sequence[str | Path], options: ReadOptions) -> set[str]:
    """The roles for which the user named a column that one of these files has."""
    unheard = replace(options, notes=Notes())  # They are read again later.
    files = [source for source in sources if source != NONE and not is_corpus(source)]
    return {
        role for file in files for role in open_source(file, unheard, shared=True).options.columns
    }


def _open_without(spare: set[str], source: "Source | Input", options: ReadOptions) -> Input:
    """Open `source`, which must have every named column but those for the `spare` roles."""
    opened = open_source(source, options, shared=bool(spare))
    theirs = [name for role in spare for name in options.named(role)]
    for name in opened.lacking if spare and options.words is None else ():
        if name not in theirs:
            opened.table.require(name)
    return opened


def _spelt_alike(corpora: Sequence[GazeTable]) -> list[GazeTable]:
    """`n400` in one table and `N400` in the next are one measure, under the first spelling."""
    earlier: list[str] = []
    renamed = []
    for corpus in corpora:
        units = {find_column(earlier, name) or name: unit for name, unit in corpus.units.items()}
        if len(units) < len(corpus.units):
            raise CogsigError(f"{corpus.name} has two columns for one measure. Rename one.")
        earlier += [name for name in units if name not in earlier]
        renamed.append(replace(corpus, units=units))
    return renamed


def check_languages(
    corpora: Sequence[GazeTable], measures: Sequence[str], language: str, given: bool
) -> None:
    """A table is in the model's first language. Only a known corpus may declare another."""
    own = [one for one in corpora if language_of(one, language) == language]
    if not own:
        raise CogsigError(
            f"{corpora[0].name} is in {language_of(corpora[0], language)}, not {language}. "
            "Leave out --language."
        )
    for one in corpora:
        if not (one.corpus or given) and (other := _likelier_language(one, language)):
            raise CogsigError(
                f"{one.name} reads as {other}, not {language}, and your own tables must share one "
                f"language. Train on it apart or, if that is wrong, give --language {language}."
            )
        if not any(name in theirs.units for name in one.units for theirs in own):
            raise CogsigError(f"{one.name} has no measure of those in {language}. Leave it out.")
    if absent := [
        name for name in measures if not any(find_measure(one.measures, name) for one in own)
    ]:
        raise CogsigError(
            f"No corpus in {language}, the model's first language, has {absent[0]}. "
            "Leave it out of --measures."
        )


def note_language(corpora: Sequence[GazeTable], language: str, notes: Notes) -> None:
    declared = {one.name: language_of(one, language) for one in corpora}
    for source in notes.understood:
        notes.understand(source, f"in {LANGUAGES[declared.get(source, language)].name}")
    if language == UNLISTED:
        notes.add(
            f"{corpora[0].name} is in a language without a lexicon, so the model learns from "
            "spelling alone. If that is wrong, name the --language."
        )


def _likelier_language(data: GazeTable, assumed: str) -> str | None:
    """The language that `data` reads as, if that is clearly not the `assumed` one.

    This matters because, with another language's frequencies, every word would look rare.
    """
    detected = LanguageDetector(None, assumed).of_document(data.words.text)
    return None if detected in (assumed, UNLISTED) else detected


def as_one(corpora: Sequence[GazeTable], language: str) -> GazeTable:
    return corpora[0] if len(corpora) == 1 else pool(corpora, language)


def borrowed_corpora(
    data: GazeTable, names: Sequence[str | Path], settings: RecipeSettings
) -> list[GazeTable]:
    """The corpora that `--borrow` names, or else those that a known corpus declares as related."""
    names = names or (data.corpus.related if data.corpus else ())
    opened = (open_source(name, settings.reading, shared=True) for name in names if name != NONE)
    corpora = [read_recorded(one, settings.reading) for one in opened]
    for corpus in corpora:
        theirs, ours = corpus.words.sentence_hashes(), data.words.sentence_hashes()
        if max(np.isin(theirs, ours).mean(), np.isin(ours, theirs).mean()) > _MOST_SHARED:
            raise CogsigError(
                f"{corpus.name} shares sentences with {data.name}, so borrowing from it would "
                "inflate the held-out scores. Borrow from corpora of other texts."
            )
    return corpora

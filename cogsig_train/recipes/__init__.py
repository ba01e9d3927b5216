"""Gaze recipes.

Each is a module with a dataclass `Options` and `fit(data, settings, options) -> BundleParts`.
One that keeps its paper's loss, whatever the corpus's metric, also has `LOSS`. One that can
learn several languages at once has `MULTILINGUAL`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from cogsig_infer.errors import CogsigError, needs_training_extra
from cogsig_infer.recordings.gaze_table import GazeTable
from cogsig_infer.text.language_detection import LanguageDetector
from cogsig_infer.text.languages import AUTO
from cogsig_train.settings import BundleParts, RecipeSettings

RECIPES = ("fast", "distilled", "ensemble", "lgbm", "ann", "cnn")
_NOT_GAZE = {
    "bridge": "A bridge is not a gaze model. Call cogsig_train.train_bridge.",
    "scanpaths": "A model of scanpaths is not a gaze model. Call cogsig_train.train_scanpaths.",
}
"""The command's other recipes, each with what to tell a caller who asks for it here."""
_SHARED = ("loss", "language", "seed", "device", "threads", "progress")
"""The fields of `RecipeSettings` that a caller may give."""


@dataclass(frozen=True)
class Recipe:
    """A recipe with all of its choices made."""

    name: str
    settings: RecipeSettings
    options: Any
    """An instance of its module's `Options`."""

    def fit(self, data: GazeTable) -> BundleParts:
        parts: BundleParts = _module(self.name).fit(data, self.settings, self.options)
        return parts


def choose_recipe(name: str, corpora: Sequence[GazeTable] = (), /, **given: Any) -> Recipe:
    """Each choice is the caller's, else the recipe's, else the corpus's, else the default."""
    module, own = _module(name), options_of(name)
    given = {option: value for option, value in given.items() if not _is_absent(value)}
    if given.get("language") == AUTO:
        del given["language"]
    for option in given:
        if option not in (*_SHARED, *own):
            raise _not_an_option(option)
    shared = _declared(corpora) | ({"loss": module.LOSS} if hasattr(module, "LOSS") else {})
    settings = RecipeSettings(**shared | _among(given, _SHARED))
    _check_one_language(name, corpora, settings.language)
    for field in fields(module.Options):
        if field.default == () and isinstance(given.get(field.name), str | Path):
            given[field.name] = [given[field.name]]  # Or its letters would be the list.
    return Recipe(name, settings, module.Options(**_among(given, own)))


def options_of(name: str) -> list[str]:
    return [field.name for field in fields(_module(name).Options)]


def _module(name: str) -> ModuleType:
    if name in _NOT_GAZE:
        raise CogsigError(_NOT_GAZE[name])
    if name not in RECIPES:
        choices = ", ".join([*RECIPES, *_NOT_GAZE])
        raise CogsigError(f"There is no recipe {name!r}. Choose from: {choices}.")
    with needs_training_extra("Training"):
        return import_module(f"{__name__}.{name}")


def _check_one_language(name: str, corpora: Sequence[GazeTable], language: str) -> None:
    for one in () if hasattr(_module(name), "MULTILINGUAL") else corpora:
        if one.corpus and one.corpus.language != language:
            raise CogsigError(
                f"{one.name} is in {one.corpus.language}, and this model is for {language}. "
                "Only --recipe fast and distilled learn several languages."
            )


def _is_absent(value: object) -> bool:
    return value is None or (isinstance(value, list | tuple) and not value)


def _among(given: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    return {name: given[name] for name in names if name in given}


def _declared(corpora: Sequence[GazeTable]) -> dict[str, Any]:
    """The settings that follow from the data: its language, and a known corpus's usual loss."""
    known = [one.corpus for one in corpora if one.corpus]
    declared: dict[str, Any] = {}
    if corpora:
        text = corpora[0].words.text
        declared["language"] = known[0].language if known else LanguageDetector().of_document(text)
    if len(known) == len(corpora) == 1:
        declared["loss"] = known[0].loss
    return declared


def _not_an_option(option: str) -> CogsigError:
    if users := [name for name in RECIPES if option in options_of(name)]:
        flag = option.replace("_", "-")
        return CogsigError(f"--{flag} is only for --recipe {', '.join(users)}.")
    known = {*_SHARED, *(one for name in RECIPES for one in options_of(name))}
    close = get_close_matches(option, [*known, "measures", "columns", "encoding", "units"], n=1)
    advice = f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(sorted(known))}."
    return CogsigError(f"There is no option {option!r}. {advice}")

"""What is scored: a model's or a file's values for the recorded words, in the recorded units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogsig_infer.arrays import to_numpy
from cogsig_infer.bundle import SENTENCES, Bundle
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs.options import ReadOptions, RecordingOptions
from cogsig_infer.inputs.roles import described, find_measure, measure_named
from cogsig_infer.inputs.sources import open_source
from cogsig_infer.inputs.values import Recording, checked_values
from cogsig_infer.measures import NATURAL_UNITS, UNKNOWN, declared_units, natural_factor
from cogsig_infer.prediction.predictor import Predictor
from cogsig_infer.progress import Progress
from cogsig_infer.recordings.gaze_table import GazeTable, measure_columns
from cogsig_infer.tables import Chunk, Source
from cogsig_infer.tables.columns import listed
from cogsig_infer.text.joining import Shares
from cogsig_infer.text.splitting import split_texts
from cogsig_infer.words import END_MARK, Words, wording
from cogsig_kernels.jit import Doubles, Flags, Hashes, Ints

_DISTINCTIVE_WORDS = 5
"""A piece of a sentence counts as seen in training only from this many words. A shorter one may
well be in two corpora by chance."""

_ENDLESS = 1e30
"""A prediction this large is a program's stand-in for infinity, and is refused as that is."""
SAME = "same"
"""As `--units`: predictions and recordings share a unit, whatever it is."""
_LEEWAY = 0.1
"""How far a table's predictions may lie outside a measure's range, as a share of their median. A
regression can predict a slightly negative time, and is still worth scoring."""
_FAR_APART = 5
"""If predictions and recordings differ this many times in their means, a unit must be wrong. Groups
of readers differ by less, and the units that get confused by more."""


@dataclass(frozen=True)
class Wordings:
    """The recorded sentences' hashes, to look for among those that a model trained on."""

    own: Hashes
    """Each sentence's hash."""
    variants: list[tuple[Ints, Hashes]]
    """Sentences, and the hashes that they would have in another edition of their corpus."""

    @staticmethod
    def of(gold: GazeTable) -> "Wordings":
        return Wordings(gold.words.sentence_hashes(), list(_variants(gold.words, gold.texts)))

    def trained_on(self, bundle: Bundle) -> Flags | None:
        """Whether the model trained on each sentence; None if its bundle does not list them."""
        if SENTENCES not in bundle.manifest.files:
            return None
        trained = bundle.array(SENTENCES)
        if trained.dtype != np.uint64:
            raise bundle.damaged(f"{SENTENCES} does not hold hashes")
        seen = np.isin(self.own, trained)
        for sentences, hashes in self.variants:
            seen[sentences[np.isin(hashes, trained)]] = True
        return seen


def _variants(words: Words, texts: Ints | None) -> Iterator[tuple[Ints, Hashes]]:
    # This table may call a whole passage one sentence.
    split = split_texts(words.joined(), in_words=True)
    pieces, owners = split.words, split.text_of_word[split.words.offsets[:-1]]
    several = np.bincount(owners)[owners] > 1
    distinctive = np.flatnonzero(several & (pieces.lengths >= _DISTINCTIVE_WORDS))
    yield owners[distinctive], pieces.take(distinctive).sentence_hashes()

    # The training table may have left out first words, as Provo does.
    long = np.flatnonzero(pieces.lengths > _DISTINCTIVE_WORDS)
    firsts = pieces.offsets[:-1]
    halved = Words(pieces.text, np.append(np.column_stack([firsts, firsts + 1]), len(pieces)))
    yield owners[long], halved.take(2 * long + 1).sentence_hashes()

    # The training table may have called a whole passage one sentence.
    if texts is not None:
        opens = np.append(True, texts[1:] != texts[:-1])
        passages = Words(words.text, words.offsets[np.append(opens, True)])
        yield np.arange(len(texts)), passages.sentence_hashes()[np.cumsum(opens) - 1]


@dataclass(frozen=True)
class System:
    """A model, or a table of predictions: its value of each measure for each recorded word."""

    name: str
    values: dict[str, Doubles]
    units: dict[str, str]
    seen: Flags | None = None
    """Which sentences it trained on, if that is known."""
    comparable: frozenset[str] = frozenset()
    """The measures that are in the recordings' own units."""


def reading_beside(
    predictors: Sequence[Predictor], reading: RecordingOptions
) -> tuple[ReadOptions, str | None]:
    """How to read recordings that go beside predictions, and the units that were given."""
    options = ReadOptions.of(**reading)
    language = predictors[0].pipeline.settings.language if predictors else None
    own_units = None if options.units == SAME else options.units
    return replace(options, units=own_units, language=language), options.units


def recorded_values(gold: GazeTable, measure: str) -> Doubles:
    return gold.values[:, gold.measures.index(measure)]


def is_own_output(system: System, gold: GazeTable) -> bool:
    """Whether the table was written by this system, and so holds no recordings."""
    return all(_is_copy(values, gold, measure) for measure, values in system.values.items())


def _is_copy(values: Doubles, gold: GazeTable, measure: str) -> bool:
    return np.allclose(values, recorded_values(gold, measure), rtol=1e-4, equal_nan=True)


def model_values(
    predictor: Predictor, words: Words, shares: Shares | None, progress: Progress
) -> dict[str, Doubles]:
    """Predict `words`, by measure. Tokens that were printed as one word get `shares` of it."""
    values = predictor.pipeline.score(words, progress)
    values = shares.of(values, predictor.measures) if shares else values
    return dict(zip(predictor.measures, values.T.astype(float), strict=True))


def from_model(
    predictor: Predictor, values: dict[str, Doubles], gold: GazeTable, wordings: Wordings
) -> System:
    shared = {m: own for m in gold.measures if (own := find_measure(predictor.measures, m))}
    if not shared:
        raise CogsigError(
            f"{predictor.name} predicts {listed(predictor.measures)}, and {gold.name} has "
            f"{listed(gold.measures)}. Give a column the name of the measure that it holds."
        )
    return System(
        predictor.name,
        {measure: values[own] for measure, own in shared.items()},
        {measure: predictor.units[own] for measure, own in shared.items()},
        wordings.trained_on(predictor.bundle),
    )


def from_table(source: Source, gold: GazeTable, options: ReadOptions, units: str | None) -> System:
    """Predictions made elsewhere: a row for each recorded word, in the same order."""
    # What the user calls the recorded measures says nothing about the predicted ones.
    columns = {role: name for role, name in options.columns.items() if not measure_named(role)}
    declared = {n: role for n, role in options.layout.columns.items() if not measure_named(role)}
    layout = msgspec.structs.replace(options.layout, columns=declared)
    roles = open_source(source, replace(options, columns=columns, layout=layout), shared=True).roles
    table, word = roles.table, roles.require("word")
    shared = {m: own for m in gold.measures for own in measure_columns(roles, [m]).values()}
    if not shared:
        raise CogsigError(
            f"{table.source} has none of the measures of {gold.name} ({listed(gold.measures)}). "
            f"It has: {listed(table.names)}."
        )
    rows = table.whole([word, *shared.values()])
    if gold.rows and gold.rows.order is not None and len(rows) == len(gold.words):
        rows = rows.take(gold.rows.order)  # The recorded rows were sorted.
    _refuse_other_words(rows, word, gold)
    options.notes.understand(table.source, f"predictions ({described({'word': word} | shared)})")
    values = checked_values(
        Recording(rows, gold.words.sentence_of_word), shared, declared_units(shared, units), _LEEWAY
    )
    # `predict` hands back the recorded columns that it does not predict, such as GD.
    values = {m: v for m, v in values.items() if not _is_copy(v, gold, m)} or values
    for measure, predicted in values.items():
        recorded = recorded_values(gold, measure)
        if (missing := ~(np.abs(predicted) < _ENDLESS) & ~np.isnan(recorded)).any():
            raise rows.error(
                int(missing.argmax()),
                f"{shared[measure]} is missing or endless. Predict every recorded word.",
            )
    return System(table.source, values, declared_units(values, units))


def _refuse_other_words(rows: Chunk, column: str, gold: GazeTable) -> None:
    theirs, ours = pc.replace_substring(rows.strings(column), END_MARK, ""), gold.words.text
    both = min(len(theirs), len(ours))
    differs = to_numpy(pc.not_equal(theirs[:both], ours[:both]).cast(pa.int8()))
    fix = f"Give one row for each word of {gold.name}, in its order."
    if gold.reliability:
        fix += " cogsig prepare lists them, with readers pooled."
    for row in np.flatnonzero(differs).tolist():
        their_word, our_word = theirs[row].as_py(), ours[row].as_py()
        if wording([their_word]) != wording([our_word]):
            raise rows.error(
                row, f"the word is {their_word[:40]!r}, where {our_word[:40]!r} is due. {fix}"
            )
    if len(theirs) != len(ours):
        raise CogsigError(f"{rows.source} has {len(theirs):,} words, not {len(ours):,}. {fix}")


def in_recorded_units(
    system: System, gold: GazeTable, units: str | None
) -> tuple[System, list[str]]:
    """Convert what can be converted, and say why the rest cannot. `units` is `--units`."""
    assumed = declared_units(system.values, None if units == SAME else units)
    values, comparable = dict(system.values), set()
    obstacles: dict[str, list[str]] = {}
    for measure, predicted in system.values.items():
        own = assumed[measure] if system.units[measure] == UNKNOWN else system.units[measure]
        ours, theirs = natural_factor(measure, own), natural_factor(measure, gold.units[measure])
        converted = predicted * (ours / theirs) if ours and theirs else predicted
        recorded = recorded_values(gold, measure)
        if not (ours and theirs) and units != SAME:
            obstacle = _ask_for_units(measure, system.name if theirs else gold.name, gold)
        elif units != SAME and not _alike_in_size(converted, recorded):
            obstacle = (
                f"{system.name} and {gold.name} are over {_FAR_APART} times apart, so a unit "
                f"must be wrong. Fix --units or, if they do share one, give --units {SAME}."
            )
        else:
            values[measure] = converted
            comparable.add(measure)
            continue
        obstacles.setdefault(obstacle, []).append(measure)
    notes = [f"{', '.join(names)}: {obstacle}" for obstacle, names in obstacles.items()]
    return replace(system, values=values, comparable=frozenset(comparable)), notes


def _ask_for_units(measure: str, owner: str, gold: GazeTable) -> str:
    unknown = f"the units of {owner} are unknown, so only correlations compare."
    if gold.corpus and gold.units[measure] == UNKNOWN:
        return f"{unknown} This copy of the corpus is on a scale of its own."
    known = "--units ms, samples:RATE or cmcl; or " if measure in NATURAL_UNITS else ""
    return f"{unknown} Give {known}--units {SAME} if predictions and recordings share one."


def _alike_in_size(predicted: Doubles, recorded: Doubles) -> bool:
    known = ~np.isnan(recorded)
    small, large = sorted(float(np.abs(side[known]).sum()) for side in (predicted, recorded))
    return small == 0 or large <= _FAR_APART * small

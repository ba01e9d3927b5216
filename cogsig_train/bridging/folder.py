"""A study's folder: `study.json` says what it is of, `runs/` holds each experiment's networks,
and `effects.json` its correlations. Format 1 had no correlations, and is otherwise the same."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from cogsig_infer.atomic import new_file
from cogsig_infer.errors import CogsigError
from cogsig_kernels.jit import Doubles
from cogsig_train.bridging.effects import Effect, Effects
from cogsig_train.bridging.results import Result

FORMAT_VERSION = 2
PLAN, EFFECTS = "study.json", "effects.json"
_ELSEWHERE = "Run it as before, or choose another folder."


@dataclass(frozen=True)
class Run:
    """One experiment of a plan. Its file is named by all that its networks depend on."""

    task: str
    signal_set: str
    inputs: str
    """A `fingerprint` of the labels and signals."""
    selectors: bool

    @property
    def file(self) -> str:
        return f"runs/{fingerprint(self.task, self.signal_set, self.inputs, self.selectors)}.json"


@dataclass(frozen=True)
class Plan:
    data: dict[str, Any]
    settings: dict[str, Any]
    runs: list[Run]
    left_out: dict[str, str]
    """Tasks that could not run, each with the reason."""
    notes: list[str]
    sources: dict[str, str]
    """Where parses and word lists came from."""
    versions: dict[str, str]
    format_version: int = FORMAT_VERSION

    @property
    def left_out_by_reason(self) -> dict[str, list[str]]:
        tasks: dict[str, list[str]] = {}
        for task, reason in self.left_out.items():
            tasks.setdefault(reason, []).append(task)
        return tasks


def fingerprint(*parts: object) -> str:
    """A short hash of arrays and JSON values. Folders store it, so it must never change."""
    digest = hashlib.sha256()
    for part in parts:
        content = part.tobytes() if isinstance(part, np.ndarray) else json.dumps(part).encode()
        digest.update(hashlib.sha256(content).digest())
    return digest.hexdigest()[:24]


def check_folder(folder: Path) -> None:
    """Refuse anything but a new or empty folder, or a study. Call it before long work."""
    if folder.exists() and not folder.is_dir():
        raise CogsigError(f"{folder} is a file. A study is a folder: choose another name.")
    others = sorted(path.name for path in folder.glob("[!.]*"))
    if others and PLAN not in others:
        raise CogsigError(
            f"{folder} holds {others[0]}, and is not a study. Choose a new or empty folder."
        )


def claim(folder: Path, plan: Plan, effects: Sequence[Effects]) -> None:
    """Start `plan` in `folder`, or go on with it. A study may gain experiments, never lose any:
    its tests are corrected for all that were tried."""
    if (folder / PLAN).is_file():
        _refuse_mixing(folder, read_plan(folder), plan)
    (folder / "runs").mkdir(parents=True, exist_ok=True)
    by_run = {run.file: one for run, one in zip(plan.runs, effects, strict=True)}
    write_text(folder / PLAN, json.dumps(asdict(plan), indent=2) + "\n")
    write_json(folder / EFFECTS, by_run)


def _refuse_mixing(folder: Path, old: Plan, new: Plan) -> None:
    if old.data["fingerprint"] != new.data["fingerprint"]:
        raise CogsigError(f"{folder} holds a study of other data, {old.data['name']}. {_ELSEWHERE}")
    for name in sorted(old.settings.keys() | new.settings.keys()):
        if (was := old.settings.get(name)) != (now := new.settings.get(name)):
            raise CogsigError(f"{folder} holds a study with {name} {was}, not {now}. {_ELSEWHERE}")
    planned = {(run.task, run.signal_set): run for run in new.runs}
    for run in old.runs:
        again, name = planned.get((run.task, run.signal_set)), f"{run.task} from {run.signal_set}"
        if again is None or again.selectors < run.selectors:
            part = name if again is None else f"the selectors for {name}"
            raise CogsigError(f"{folder} holds a study that also has {part}. {_ELSEWHERE}")
        # Format 1 made BShift's examples in another way, so those are expected to differ.
        was_rebuilt = old.format_version == 1 and run.task == "BShift"
        if again.inputs != run.inputs and not was_rebuilt:
            raise CogsigError(
                f"{folder} holds {name} with other signals, parses or word lists. {_ELSEWHERE}"
            )


def read_plan(folder: Path) -> Plan:
    if not (folder / PLAN).is_file():
        raise CogsigError(f"{folder} is not a study: it has no {PLAN}.")
    try:
        fields = json.loads((folder / PLAN).read_bytes())
        if (version := fields["format_version"]) <= FORMAT_VERSION:
            return msgspec.convert(fields, Plan)
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise CogsigError(f"{folder / PLAN} is damaged. Choose another folder.") from error
    raise CogsigError(
        f"{folder} has format {version}, and this cogsig reads up to {FORMAT_VERSION}. "
        "Upgrade cogsig."
    )


def read_result(folder: Path, run: Run) -> Result:
    path = folder / run.file
    if not path.is_file():
        raise CogsigError(f"The study in {folder} is unfinished. Run its command again to resume.")
    try:
        return msgspec.json.decode(path.read_bytes(), type=Result, dec_hook=_as_array)
    except (ValueError, RecursionError) as error:
        raise CogsigError(f"{path} is damaged. Delete it, and run the study again.") from error


def _as_array(kind: type, values: ArrayLike) -> Doubles:
    """numpy reads each null as NaN."""
    return np.array(values, float)


def read_effects(folder: Path, plan: Plan) -> list[Effects] | None:
    """For each of the plan's runs; None in format 1."""
    if plan.format_version == 1:
        return None

    def effect(fields: dict[str, Any]) -> Effect:
        """JSON has null for NaN, which is the default."""
        return Effect(**{name: value for name, value in fields.items() if value is not None})

    try:
        by_run = json.loads((folder / EFFECTS).read_bytes())
        stored = [by_run[run.file] for run in plan.runs]
        return [Effects(**one | {"signals": list(map(effect, one["signals"]))}) for one in stored]
    except (OSError, ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise CogsigError(
            f"{folder / EFFECTS} is missing or damaged. Run the study's command again."
        ) from error


def write_json(path: Path, content: Result | dict[str, Effects]) -> None:
    """Arrays become lists. JSON has no NaN, so that becomes null."""
    write_text(path, msgspec.json.encode(content, enc_hook=lambda array: array.tolist()).decode())


def write_text(path: Path, text: str) -> None:
    with new_file(path) as draft:
        draft.write_bytes(text.encode())

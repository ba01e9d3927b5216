"""Write the manual's pages on the commands and the Python API: python scripts/write_reference.py

They come from the options' help and from the docstrings, so edit those. It needs the `train` extra.
"""

import ast
import inspect
import re
from collections import Counter
from itertools import pairwise
from pathlib import Path

from typer.main import get_command

import cogsig_infer as infer
import cogsig_train as training
from cogsig_cli.app import app
from cogsig_infer.bridge.model import BridgeScores
from cogsig_infer.evaluation import Evaluation
from cogsig_infer.inputs.options import ReadOptions
from cogsig_infer.overview import describe
from cogsig_infer.prediction.gaze import Gaze
from cogsig_infer.prediction.tokens import TokenGaze
from cogsig_infer.recordings import Prepared
from cogsig_infer.showing import Painting
from cogsig_train.bridging.study import Study

FOLDER = Path(__file__).parents[1] / "docs/reference"
GENERATED = "<!-- Written by scripts/write_reference.py -->"
SCORING = ["predict", "stream", "score", "score_text", "for_tokens", "warm_up"]
CALLS = {
    "`cogsig_infer`": [
        *(infer.Predictor, *(getattr(infer.Predictor, name) for name in SCORING), Gaze.on_tokens),
        *(infer.predict_files, infer.prepare, infer.describe_layout, infer.evaluate),
        *(infer.Simulator, infer.Simulator.simulate, infer.Simulator.write),
        *(infer.show, infer.show_file, Painting.html, Painting.text, Painting.save),
        *(infer.Bridge, infer.Bridge.predict, infer.Bridge.write, infer.Bridge.score),
    ],
    "`cogsig_infer.overview`": [describe],
    "`cogsig_train`": [
        *(training.train, training.compare_features, training.export_language_model),
        training.train_scanpaths,
        *(training.train_bridge, training.run_study, training.open_study, training.export_model),
    ],
}
ATTRIBUTES = {
    infer.Predictor: ["measures", "units", "languages"],
    Gaze: ["values", "starts", "ends", "sentence_ids"],
    TokenGaze: [
        "input_ids",
        "attention_mask",
        "values",
        "scored",
        "messages",
        "encoding",
        "unread",
    ],
    Prepared: ["table", "reliability", "groups", "notes", "left_out", "cautions"],
    Evaluation: ["unseen", "seen", "trained_on", "reliability", "notes"],
    Painting: ["notes"],
    BridgeScores: list(BridgeScores.__annotations__),
    Study: ["report", "tables", "findings"],
}

Meanings = dict[str, str]
"""What each option or parameter means."""


def shared_by(many: list[Meanings]) -> Meanings:
    """For each name that several describe alike, its commonest description."""
    counts = Counter(pair for meanings in many for pair in meanings.items())
    shared: Meanings = {}
    for (name, meaning), count in counts.most_common():
        if count > 1 and not meaning.startswith("As for"):
            shared.setdefault(name, meaning)
    return dict(sorted(shared.items()))


def listed(meanings: Meanings, shared: Meanings | None = None) -> str:
    def is_shared(name: str, meaning: str) -> bool:
        return name in (shared or {}) and (meaning == shared[name] or meaning.startswith("As for"))

    own = (pair for pair in meanings.items() if not is_shared(*pair))
    return "\n".join(f"- `{name}`: {meaning}" for name, meaning in own)


def options_of(command) -> Meanings:
    meanings = {}
    for option in command.params:
        usage, _ = option.get_help_record(command.context_class(command))
        usage = re.sub(r" <(list\[str\]|str)>|[<>]", "", usage)
        default = option.default if option.default not in (None, False, True, "auto", "-") else ""
        meanings[usage] = option.help + f" Default: `{default}`." * bool(default)
    return meanings


def commands_page() -> list[str]:
    commands = get_command(app).commands
    options = {name: options_of(command) for name, command in commands.items()}
    # A command's arguments stay with it, even where another has the same.
    shared = {k: v for k, v in shared_by(list(options.values())).items() if "--" in k}
    parts = [
        "# Commands",
        "Data goes to standard output; progress, notes and errors go to standard error. "
        "`cogsig COMMAND --help` prints a command's part of this page.",
    ]
    for name, command in commands.items():
        parts += [f"## `cogsig {name}`", command.help, listed(options[name], shared)]
        alike = (usage for usage, meaning in options[name].items() if shared.get(usage) == meaning)
        if also := [re.search(r"--\S+", usage)[0] for usage in alike]:
            parts.append(f"Also `{' '.join(also)}`.")
    return [*parts, "## Shared options", listed(shared)]


def parameters_of(call) -> list[inspect.Parameter]:
    return [each for each in inspect.signature(call).parameters.values() if each.name != "self"]


def read_docstring(call) -> tuple[str, Meanings, str]:
    """A Google-style docstring's description, `Args` and `Returns`."""
    about, _, returns = inspect.getdoc(call).partition("\nReturns:\n")
    about, _, arguments = about.partition("\nArgs:\n")
    entries = re.findall(r"(?m)^    \**(\w+): (.*(?:\n        .*)*)", arguments)
    meanings = {name: " ".join(meaning.split()) for name, meaning in entries}
    return " ".join(about.split()), meanings, " ".join(returns.split())


def signature_of(call) -> str:
    def bare(parameter: inspect.Parameter) -> inspect.Parameter:
        default = parameter.default
        is_function = inspect.isfunction(default)
        return parameter.replace(
            annotation=parameter.empty, default=... if is_function else default
        )

    signature = inspect.Signature([bare(parameter) for parameter in parameters_of(call)])
    returned = inspect.signature(call).return_annotation
    described = f" -> {returned.__name__}" if returned in ATTRIBUTES else ""
    return str(signature).replace("Ellipsis", "...") + described


def attributes_of(kind: type, names: list[str]) -> Meanings:
    body = ast.parse(inspect.getsource(kind)).body[0].body
    found = {}
    for node, following in pairwise([*body, None]):
        if isinstance(node, ast.FunctionDef):
            found[node.name] = ast.get_docstring(node) or ""
        elif isinstance(node, ast.AnnAssign):
            found[node.target.id] = following.value.value if isinstance(following, ast.Expr) else ""
    return {name: " ".join(found[name].split()) for name in names}


def attribute_line(kind: type, names: list[str]) -> str:
    about = attributes_of(kind, names).items()
    each = (f"`{name}`: {meaning}" if meaning else f"`{name}`." for name, meaning in about)
    return f"**{kind.__name__}.** {' '.join(each)}"


def python_page() -> list[str]:
    shared = shared_by([read_docstring(call)[1] for calls in CALLS.values() for call in calls])
    parts = [
        "# Python API",
        "A parameter that is not explained under its call is [shared](#shared-parameters), and "
        "`**reading` stands for [the keywords for reading tables](#reading-tables). Bad "
        "input raises `cogsig_infer.CogsigError`, a `ValueError`. The packages ship type hints.",
    ]
    for module, calls in CALLS.items():
        parts.append(f"## {module}")
        for call in calls:
            about, meanings, returns = read_docstring(call)
            parts += [f"**`{call.__qualname__}{signature_of(call)}`**", about]
            parts += [listed(meanings, shared), returns and f"Returns: {returns}"]
    about, reading, _ = read_docstring(ReadOptions.of)
    parts += ["## Shared parameters", listed(shared), "## Reading tables", about, listed(reading)]
    parts.append("## Attributes")
    return parts + [attribute_line(kind, names) for kind, names in ATTRIBUTES.items()]


def pages() -> dict[Path, str]:
    made = {"commands.md": commands_page(), "python.md": python_page()}
    return {
        FOLDER / name: "\n\n".join(filter(None, [GENERATED, *parts])) + "\n"
        for name, parts in made.items()
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")

"""`export_model`: write a student as one ONNX file, once that has given the runtime's values."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cogsig_infer.atomic import new_file, refuse_overwriting
from cogsig_infer.bundle import Bundle, open_bundle
from cogsig_infer.devices import open_session
from cogsig_infer.errors import CogsigError, needs_training_extra
from cogsig_infer.features.format_1 import CHEAP
from cogsig_infer.prediction.predictor import Predictor
from cogsig_infer.prediction.student import STUDENT, other_languages
from cogsig_infer.text.languages import language_code
from cogsig_infer.text.lexicons import CREDIT
from cogsig_infer.words import Words
from cogsig_models import DEFAULT

TOLERANCE = 1e-3
"""How far a file's value may be from the runtime's, as a share of that value."""
_NEAR_ZERO = 1e-5
"""As a share of a measure's largest value. Below it, rounding alone could exceed `TOLERANCE`."""
_SAMPLE = """\
The keeper (aged 61) didn't leave the U.S. in 1999; he earned $1,200.50 – “well-nigh” nothing!
See https://example.org/a?b=1, co\xadoperate, and ask 😀 the keeper about l'eau, ½ and ﬁsh…
Die Straße ist groß. ¿Dónde está? İyi IŞIK şi ţara, że už të är để người
Это не так, и људи су ту. Και το ΦΩΣ της;
הַבַּיִת של צה"ל في الْبَيْتِ می\u200cشود ہے۔
यह १९४७ में है। এবং ২০ ஒரு வீடு ภาษาไทย
年老的 看守人， 爬上樓梯。 コンピューターの 使い方： 등대지기는 계단을 ＡＢＣ１２
"""
"""Common words in each script that has a lexicon, and each kind of punctuation and number."""


def export_model(
    model: str | Path = DEFAULT,
    *,
    output: str | Path,
    language: str | None = None,
    measures: str | Sequence[str] | None = None,
) -> dict[str, str]:
    """Write one ONNX file that goes from text to gaze, and return its columns with their units.

    It needs the `export` extra.

    Args:
        model: A bundled model's name, or the folder of a `fast` or `distilled` model.
        output: The `.onnx` file to write.
        language: The one language that the file is for; by default the model's first.
        measures: The measures to give, in this order, or `all`. By default the model's usual ones.
    """
    with needs_training_extra("Exporting", "export"):
        from cogsig_train.export.standalone.model import OPSET, student_graph

    if Path(output).suffix.lower() != ".onnx":
        raise CogsigError(f"{output} is no name for an ONNX file. Give one such as gaze.onnx.")
    bundle = open_bundle(model, "gaze")
    _check_is_student(bundle, str(model))
    code = _language_of(bundle, str(model), language)
    refuse_overwriting(output, (bundle.folder / name for name in bundle.manifest.files))
    predictor = Predictor(model, measures=measures, device="cpu", threads=1)
    units = {measure: predictor.units[measure] for measure in predictor.measures}
    with new_file(output) as draft:
        content = student_graph(bundle, code, predictor.measures).serialize(
            OPSET,
            measures=json.dumps(list(units)),
            units=json.dumps(list(units.values())),
            language=code,
            licence=_licence(bundle),
        )
        _check_values(content, predictor, code)
        draft.write_bytes(content)
    return units


def _check_is_student(bundle: Bundle, name: str) -> None:
    if bundle.manifest.features == [STUDENT]:
        return
    reason = (
        "has format 1, whose features only cogsig's own kernels compute"
        if bundle.manifest.features == [CHEAP]
        else f"was trained by the recipe {bundle.manifest.recipe}, which needs cogsig to run"
    )
    raise CogsigError(
        f"{name} cannot be exported: it {reason}. Train it again with --recipe fast or distilled."
    )


def _language_of(bundle: Bundle, name: str, given: str | None) -> str:
    """The runtime warns when a model meets a language that it does not know. A file could not."""
    first = bundle.manifest.language
    if "," in (given or ""):
        raise CogsigError("An exported file has one language. Export a file for each.")
    code = first if given is None else language_code(given)
    if code not in (known := [first, *other_languages(bundle.manifest)]):
        raise CogsigError(
            f"{name} does not know the language {code}. Choose --language {' or '.join(known)}, "
            f"or export {DEFAULT}."
        )
    return code


def _licence(bundle: Bundle) -> str:
    """The terms, then a line for each source. Corpora that share a citation share a line."""
    sources: dict[str, dict[str, None]] = {}
    for source in [CREDIT, *bundle.manifest.corpora]:
        credit = "; ".join(str(source[key]) for key in ("citation", "licence") if source.get(key))
        sources.setdefault(credit or "no licence stated", {})[str(source.get("name"))] = None
    terms = (
        "Exported by cogsig. It holds word frequencies from wordfreq, so it may be shared only "
        f"under {CREDIT['licence']}, with these credits and on their terms:"
    )
    return "\n".join([terms, *(f"{', '.join(names)}: {text}" for text, names in sources.items())])


def _check_values(content: bytes, predictor: Predictor, language: str) -> None:
    # The last sentence is long enough for lines to wrap, and for every count to reach its limit.
    sentences = [*map(str.split, _SAMPLE.splitlines()), _SAMPLE.split() * 2]
    text = np.frombuffer("\n".join(map(" ".join, sentences)).encode(), np.uint8)
    [found] = open_session(content, "cpu", threads=1).run(None, {"text": text})
    expected = predictor.score(Words.from_sentences(sentences).in_language(language))
    rounding = _NEAR_ZERO * np.abs(expected).max(axis=0)
    if found.shape != expected.shape or not np.allclose(found, expected, TOLERANCE, rounding):
        raise CogsigError(
            f"The export of {predictor.name} does not give the values that cogsig predicts, so it "
            "was not written. Upgrade cogsig and ONNX Runtime; if it still fails, report it."
        )

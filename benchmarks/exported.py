"""Exported models against the runtime: python benchmarks/exported.py UDHR2 [PART]...

The parts are agreement, speed, languages and growth. UDHR2 is the folder of NLTK's corpus of that
name. Timing WebAssembly needs Node and npm, and installs onnxruntime-web in a temporary folder.
"""

import json
import subprocess
import sys
import unicodedata
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import wordfreq
from languages import UDHR, udhr
from timing import call, process

from cogsig_infer import Predictor
from cogsig_infer.arrays import from_list
from cogsig_infer.corpora import CORPORA
from cogsig_infer.devices import open_session
from cogsig_infer.recordings.gaze_table import read_recorded
from cogsig_infer.text.language_detection import LanguageDetector
from cogsig_infer.text.splitting import split_texts
from cogsig_infer.words import Words
from cogsig_kernels.jit import always_compile
from cogsig_train import export_model
from cogsig_train.data.unlabelled import wikitext_paragraphs
from cogsig_train.export.exporting import TOLERANCE

SCRATCH = TemporaryDirectory()
FOLDER = Path(SCRATCH.name)
IN_NODE = """
import { readFileSync } from "node:fs";
import * as ort from "onnxruntime-web";
ort.env.wasm.numThreads = 1;
let start = performance.now();
const session = await ort.InferenceSession.create(readFileSync(process.argv[1]));
const load = (performance.now() - start) / 1000, times = [];
const texts = JSON.parse(readFileSync(0)).map((text) => new ort.Tensor("uint8", Buffer.from(text)));
for (let run = 0; run < 7; run++) {
  start = performance.now();
  for (const text of texts) await session.run({ text });
  times.push((performance.now() - start) / 1000);
}
console.log(load, times.sort((a, b) => a - b)[3]);
"""
ALONE = """
import sys, numpy, onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(sys.argv[1], options, ["CPUExecutionProvider"])
session.run(None, {"text": numpy.fromfile(sys.argv[2], numpy.uint8)})
"""


@cache
def exported(model, language):
    export_model(model, language=language, output=(path := FOLDER / f"{model}-{language}.onnx"))
    return path


def split(texts, language):
    return split_texts(from_list(texts), LanguageDetector(language)).words.sentences()


def as_text(sentences):
    return unicodedata.normalize("NFC", "\n".join(map(" ".join, sentences)))


def in_onnx_runtime(path):
    session = open_session(path.read_bytes(), "cpu", threads=1)
    return lambda text: session.run(None, {"text": np.frombuffer(text.encode(), np.uint8)})[0]


def in_webassembly(path, texts):
    """Seconds to load, the start of WebAssembly included, and to score all `texts`."""
    if not (FOLDER / "node_modules").exists():
        install = ["npm", "install", "--silent", "--ignore-scripts", "--no-audit"]
        subprocess.run([*install, "--prefix", FOLDER, "onnxruntime-web"], check=True)
    command = ["node", "--input-type=module", "--eval", IN_NODE, path]
    printed = subprocess.check_output(command, cwd=FOLDER, input=json.dumps(texts).encode())
    return map(float, printed.split())


def agreement():
    prose = {code: split(udhr(name).splitlines(), code) for code, name in UDHR.items()}
    prose["und"] = split([udhr(name) for name in ("amh", "est", "hye", "kat", "swh")], "und")
    prose["en"] += split(wikitext_paragraphs(), "en")
    for name, corpus in CORPORA.items():
        if name in (f"meco-{corpus.language}", "copco", "hindi"):
            prose[corpus.language] += read_recorded(name).words.sentences()
    for model, code in [("cmcl", "en"), *(("general", code) for code in prose)]:
        sentences = [" ".join(sentence).split() for sentence in prose[code]]
        found = in_onnx_runtime(exported(model, code))(as_text(sentences))
        expected = Predictor(model, code).score(sentences)
        differing = (~np.isclose(found, expected, TOLERANCE, 0).all(axis=1)).sum()
        size = exported(model, code).stat().st_size / 1e6
        print(f"{model} {code}: {differing} of {len(found):,} words differ; {size:.1f} MB")


def race(model, code, batches):
    """One thread each. The runtime's words are in its own form already, as the file's text is."""
    path, predictor = exported(model, code), Predictor(model, code, threads=1)
    words, texts = list(map(Words.from_sentences, batches)), list(map(as_text, batches))
    load, score = call(partial(in_onnx_runtime, path), 3), in_onnx_runtime(path)
    runtime = call(lambda: [predictor.score(batch) for batch in words], 7)
    native = call(lambda: [score(text) for text in texts], 7)
    web_load, web = in_webassembly(path, texts)
    count = sum(map(len, words))
    print(
        f"{model} {code}, {count // len(batches):,} words a call: runtime {count / runtime:,.0f} "
        f"words/s; ONNX Runtime {count / native:,.0f} ({native / runtime:.1f}× the time), loads in "
        f"{load:.2f} s; WebAssembly {count / web:,.0f} ({web / runtime:.1f}×), in {web_load:.2f} s",
        flush=True,
    )


def speed():
    sentences = split(wikitext_paragraphs(), "en")
    for model in ("general", "cmcl"):
        for size, most in ((len(sentences), len(sentences)), (100, 4000), (1, 300)):
            race(model, "en", [sentences[at : at + size] for at in range(0, most, size)])


def languages():
    """50,000 words of each, drawn by frequency: the UDHR is too short to time."""
    for code in UDHR:
        listed = wordfreq.get_frequency_dict(code)
        chances = np.array(list(listed.values()))
        drawn = np.random.default_rng(0).choice(len(listed), 50_000, p=chances / chances.sum())
        words = np.array(list(listed), object)[drawn].reshape(-1, 20).tolist()
        race(
            "general", code, [[[first.title(), *more, f"{last}."] for first, *more, last in words]]
        )


def growth():
    """Whole processes, less what one takes for an empty text."""
    prose = as_text(split(wikitext_paragraphs(), "en"))
    shapes = {
        ("general", "en", "prose"): prose,
        ("cmcl", "en", "prose"): prose,
        ("cmcl", "en", "one sentence"): prose.replace("\n", " "),
        ("general", "en", "one word"): "a",
        ("general", "en", "one word of dotted letters"): "a.",
        ("general", "ja", "one word of katakana"): "カタ",
    }
    for (model, code, shape), text in shapes.items():
        data, runs = text.encode(), []
        for size in (0, 10**6, 4 * 10**6):
            (FOLDER / "text").write_bytes((data * (size // len(data) + 1))[:size])
            command = sys.executable, "-c", ALONE, exported(model, code), FOLDER / "text"
            runs.append(process(*command, repeats=3))
        empty, *others = runs
        costs = (
            f"{r.cpu - empty.cpu:.2f} s, {r.megabytes - empty.megabytes:.0f} MB" for r in others
        )
        print(f"{model} {code}, {shape}: empty {empty.megabytes:.0f} MB; 1 MB; 4 MB:", *costs)


if __name__ == "__main__":
    always_compile()
    with SCRATCH:
        for part in sys.argv[2:] or ["agreement", "speed", "languages", "growth"]:
            globals()[part]()

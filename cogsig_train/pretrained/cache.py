"""Export each pretrained model once, as a bundle, and run it over each sentence once."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cogsig_infer.bundle import MANIFEST, Bundle, Manifest, check_target, open_bundle, write_bundle
from cogsig_infer.errors import CogsigError, needs_training_extra
from cogsig_infer.features.exports import SURPRISAL, cache_folder, identity
from cogsig_infer.features.groups import GROUPS, Inputs
from cogsig_infer.features.subwords import read_tokenizer
from cogsig_infer.features.surprisal import STATES
from cogsig_infer.features.transformer import ENCODER, LANGUAGE_MODEL, TOKENIZER
from cogsig_infer.text.languages import UNLISTED
from cogsig_infer.words import Words
from cogsig_kernels.jit import Ints
from cogsig_train.checkpoints import digest
from cogsig_train.settings import Credit, RecipeSettings

DEFAULT_ENCODER = "google-bert/bert-base-uncased"
_WORDS_PER_SAVE = 4096
_STORED: dict[str, dict[str, type[np.floating]]] = {
    ENCODER: {ENCODER: np.float32},
    LANGUAGE_MODEL: {LANGUAGE_MODEL: np.float32, STATES: np.float16},
}
"""Each group's inputs. A language model reads far more text, so its states are kept smaller."""
_TABLE = "CREATE TABLE IF NOT EXISTS inputs (sentence, name, value, PRIMARY KEY (sentence, name))"

_GPT2_SUBWORDS = {"Ġthe": 262, "Ġgazed": 50255}
"""A model says nothing of its language, but one with GPT-2's own vocabulary is English."""


@dataclass(frozen=True)
class Exported:
    """A pretrained model in the cache, as the feature group `role`."""

    name: str
    role: str
    bundle: Bundle

    def files(self) -> dict[str, bytes]:
        """What a gaze bundle needs to compute this group."""
        return {name: self.bundle.read(name) for name in self.bundle.manifest.files}

    def credit(self) -> Credit:
        name = Path(self.name).resolve().name if Path(self.name).is_dir() else self.name
        return {"name": name, "role": self.role, "licence": "see the model's own card"}

    def inputs(self, words: Words, settings: RecipeSettings) -> Inputs:
        """What the runtime gives a head graph. Sentences are saved as they are done, and reused."""
        keys = [digest(sentence) for sentence in words.sentences()]
        with self._store() as store:
            new = {key: at for at, key in enumerate(keys) if not _saved(store, key, self.role)}
            for sentences, inputs in self._compute(words, np.array([*new.values()]), settings):
                with store:
                    store.executemany(
                        "INSERT OR IGNORE INTO inputs VALUES (?, ?, ?)",
                        (
                            (keys[at], name, part.tobytes())
                            for name, parts in inputs.items()
                            for at, part in zip(sentences, parts, strict=True)
                        ),
                    )
            return {
                name: np.frombuffer(b"".join(_saved(store, key, name) for key in keys), kind)
                .reshape(len(words), -1)
                .astype(np.float32)
                for name, kind in _STORED[self.role].items()
            }

    def _compute(
        self, words: Words, sentences: Ints, settings: RecipeSettings
    ) -> Iterator[tuple[Ints, dict[str, list[NDArray[np.floating]]]]]:
        """Some of `sentences` at a time, with each one's part of each input, as it is stored."""
        if not len(sentences):
            return
        extract = GROUPS[self.role](self.bundle, settings.device, settings.threads)
        sentences = sentences[np.argsort(words.lengths[sentences], kind="stable")]
        wanted = words.take(sentences)
        for first, stop in wanted.cuts(_WORDS_PER_SAVE):
            settings.progress(f"Reading with {self.name}", int(wanted.offsets[first]), len(wanted))
            part = wanted.between(first, stop)
            inputs, parts = extract(part), {}
            for name, kind in _STORED[self.role].items():
                held = inputs[name].clip(np.finfo(kind).min, np.finfo(kind).max).astype(kind)
                parts[name] = np.split(held, part.offsets[1:-1])
            yield sentences[first:stop], parts

    @contextmanager
    def _store(self) -> Iterator[sqlite3.Connection]:
        path = self.bundle.folder.with_name(f"{digest(self.bundle.manifest.files)}.sqlite")
        try:
            with closing(sqlite3.connect(path, timeout=60)) as store:
                store.execute(_TABLE)
                yield store
        except sqlite3.Error as error:
            raise CogsigError(
                f"Cannot use the cache {path}: {error}. It may be deleted."
            ) from error


def _saved(store: sqlite3.Connection, sentence: str, name: str) -> bytes:
    query = "SELECT value FROM inputs WHERE sentence = ? AND name = ?"
    return b"".join(store.execute(query, (sentence, name)).fetchone() or ())


def exported(name: str | Path, role: str, settings: RecipeSettings) -> Exported:
    """The Hugging Face model `name`, or the one in that folder, exported on first use."""
    name = str(name)
    folder = cache_folder() / "transformers" / digest(role, identity(name))
    if not (folder / MANIFEST).is_file():
        settings.progress(f"Exporting {name}", 0, None)
        with needs_training_extra("Training"):
            from cogsig_train.hardware import repeatable
            from cogsig_train.pretrained.to_onnx import export_transformer

        with repeatable(0, settings.threads):
            files = export_transformer(name, role)
        manifest = Manifest("transformer", role, "und", {}, [role], [{"name": name}], 0, {})
        write_bundle(folder, manifest, files)
    return Exported(name, role, open_bundle(folder))


def export_language_model(name: str | Path, folder: str | Path) -> Bundle:
    """Write a folder that gives surprisal in the bare install, and offline.

    Args:
        name: A causal model's name on the Hugging Face hub, or a folder from `save_pretrained`.
        folder: Where to write it.
    """
    check_target(folder)
    name = str(name)
    with needs_training_extra(f"Surprisal's first run, which exports {name},"):
        from cogsig_train.pretrained.to_onnx import export_transformer

    files = export_transformer(name, SURPRISAL)
    tokenizer = read_tokenizer(files[SURPRISAL + TOKENIZER])
    is_english = all(tokenizer.token_to_id(piece) == at for piece, at in _GPT2_SUBWORDS.items())
    credit = {"name": Path(name).resolve().name if Path(name).is_dir() else name}
    language = "en" if is_english else UNLISTED
    manifest = Manifest(SURPRISAL, SURPRISAL, language, {}, [SURPRISAL], [credit], 0, {})
    return write_bundle(folder, manifest, files)

"""Run an exported transformer over sentences of any length.

Sentences are laid out in windows that the model can take, and those in batches of like length.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from cogsig_infer.bundle import Bundle
from cogsig_infer.devices import CudaError, Device, Session, open_session, thread_count
from cogsig_infer.features.subwords import Subwords, read_tokenizer, split_subwords
from cogsig_infer.parallel import ordered_map
from cogsig_infer.words import Words, offsets_of
from cogsig_kernels.jit import Floats, Ints
from cogsig_kernels.means import add_rows

ENCODER, LANGUAGE_MODEL = "encoder", "language_model"
"""Two roles that a transformer may have in a bundle. `SURPRISAL` is the third."""
LAYOUT, TOKENIZER, WEIGHTS = ".json", ".tokenizer.json", ".weights"
FULL_GRAPH, HALF_GRAPH = ".onnx", ".fp16.onnx"
"""A transformer's files are named for its role, with these endings."""

_CPU_TOKENS = 512
_CUDA_TOKENS = {ENCODER: 16_384, LANGUAGE_MODEL: 2048}
"""A language model holds a score for its whole vocabulary at each token."""
_CALL_COST = 24
"""A call costs about as much as this many tokens, since it reads every weight from memory."""


@dataclass(frozen=True)
class Layout:
    """What a transformer expects around a sentence's subwords."""

    before: list[int]
    after: list[int]
    padding: int
    window: int
    """The most tokens in one pass, `before` and `after` included."""


@dataclass(frozen=True)
class Windows:
    """Window `w` shows subwords `starts[w]:ends[w]`, and answers for `firsts[w]:stops[w]`."""

    starts: Ints
    ends: Ints
    firsts: Ints
    stops: Ints

    def take(self, rows: Ints) -> "Windows":
        return Windows(self.starts[rows], self.ends[rows], self.firsts[rows], self.stops[rows])


def plan_windows(offsets: Ints, capacity: int, causal: bool) -> Windows:
    """A window for each sentence; for one of over `capacity` subwords, several that overlap.

    Each subword is answered for once, with at least a quarter of a window on either side, or for
    a causal model half a window before it, as far as its sentence goes.
    """
    stride = capacity // 2
    lengths = np.diff(offsets)
    counts = np.where(lengths > capacity, -((capacity - lengths) // stride) + 1, lengths > 0)
    sentence = np.repeat(np.arange(len(lengths)), counts)
    number = np.arange(len(sentence)) - offsets_of(counts)[sentence]
    starts = offsets[sentence] + number * stride
    ends = np.minimum(starts + capacity, offsets[sentence + 1])
    lead = (capacity - stride) // (1 if causal else 2)
    firsts = np.where(number == 0, starts, starts + lead)
    stops = np.where(number == counts[sentence] - 1, ends, starts + stride + lead)
    return Windows(starts, ends, firsts, stops)


def batches(lengths: Ints, budget: int, call_cost: int = _CALL_COST) -> Iterator[Ints]:
    """Rows of `lengths`, longest first, in batches of at most `budget` tokens once padded.

    A batch also ends where its padding would cost more than another call.
    """
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        longest = lengths[order[0]]
        padding = np.cumsum(longest - lengths[order[: max(budget // longest, 1)]])
        size = np.searchsorted(padding, call_cost, "right")
        yield order[:size]
        order = order[size:]


class Transformer:
    """An encoder or a language model from a bundle: in fp32, or on CUDA in fp16 if it has that."""

    def __init__(self, bundle: Bundle, role: str, device: Device, threads: int | None) -> None:
        self._bundle, self._role, self._device = bundle, role, device
        # Two batches at once: a session's own threads sleep between operators, and on a busy
        # machine they wake on the caller's core. Each caller is one of the session's threads.
        self._callers = min(thread_count(threads), 2)
        self._threads = thread_count(threads) - self._callers + 1
        self.tokenizer = read_tokenizer(bundle.read(role + TOKENIZER))
        self._layout = Layout(**json.loads(bundle.read(role + LAYOUT)))
        bundle.read(role + WEIGHTS)  # ONNX Runtime maps the file itself, so check it here.
        self._half = self._open_half()
        self.width: int = (self._half or self._full).get_outputs()[0].shape[2]

    def _graph(self, ending: str) -> Path:
        self._bundle.read(self._role + ending)
        return self._bundle.folder / (self._role + ending)

    def _open_half(self) -> Session | None:
        if self._device == "cpu" or self._role + HALF_GRAPH not in self._bundle.manifest.files:
            return None
        try:
            return open_session(self._graph(HALF_GRAPH), "cuda", self._threads)
        except CudaError:  # Some models overflow fp16. If CUDA is at fault, `_full` will say so.
            return None

    @cached_property
    def _full(self) -> Session:
        return open_session(self._graph(FULL_GRAPH), self._device, self._threads)

    def split(self, words: Words) -> Subwords:
        return split_subwords(self.tokenizer, words)

    def outputs(self, ids: Ints, offsets: Ints) -> Iterator[tuple[Ints, Floats]]:
        """Batch by batch, some places in `ids` and the model's output for each. All come once."""
        layout, causal = self._layout, self._role != ENCODER
        marks = len(layout.before) + len(layout.after)
        windows = plan_windows(offsets, layout.window - marks, causal)
        lengths = windows.ends - windows.starts + marks
        if self._half:
            budget = _CUDA_TOKENS[self._role]
            planned = batches(lengths, budget, call_cost=budget // 4)
        else:
            planned = batches(lengths, _CPU_TOKENS)
        # A language model has no output for its first token, which nothing predicts.
        shift = len(layout.before) - causal

        def run(batch: Windows) -> tuple[Ints, Floats]:
            outputs = self._run(self._padded(ids, batch))
            places = (batch.starts - shift)[:, None] + np.arange(outputs.shape[1])
            answered = (batch.firsts[:, None] <= places) & (places < batch.stops[:, None])
            return places[answered], outputs[answered]

        return ordered_map(run, map(windows.take, planned), 1 if self._half else self._callers)

    def _padded(self, ids: Ints, batch: Windows) -> dict[str, Ints]:
        before, after = self._layout.before, self._layout.after
        lengths = (batch.ends - batch.starts)[:, None]
        places = np.arange(-len(before), lengths.max() + len(after))
        tokens = ids.take(batch.starts[:, None] + places, mode="clip")
        tokens[:, : len(before)] = before
        tokens[places >= lengths] = self._layout.padding
        for distance, mark in enumerate(after):
            tokens[places == lengths + distance] = mark
        return {"tokens": tokens, "mask": (places < lengths + len(after)).astype(np.int64)}

    def _run(self, inputs: dict[str, Ints]) -> Floats:
        outputs: Floats = (self._half or self._full).run(None, inputs)[0]
        if self._half and not np.isfinite(outputs).all():  # Some models overflow fp16.
            outputs = self._full.run(None, inputs)[0]
        return outputs


def word_states(encoder: Transformer, words: Words) -> dict[str, Floats]:
    """Words × width: the mean over each word's subwords, and zeros for a word with none."""
    subwords = encoder.split(words)
    states, shares = np.zeros((len(words), encoder.width), np.float32), subwords.shares
    for places, outputs in encoder.outputs(subwords.ids, subwords.offsets):
        add_rows(outputs, subwords.word[places], shares[places], states)
    return {ENCODER: states}

"""Fits per second against plain torch loops, and scoring against eager torch.

    python benchmarks/bridging_speed.py [--device cuda] [--threads N] [--models 30]

Everyone fits WordLen from ZuCo's eye signals, for the same steps in batches of the same size.
The plain loop is timed both ways that it can use the cores, and the faster one counts.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from plain_bridge import BridgeNetwork
from timing import call
from torch.nn.utils.rnn import pad_sequence

from cogsig_infer import Bridge
from cogsig_infer.bridge.signals import EYE, ZUCO, read_signals
from cogsig_infer.devices import thread_count
from cogsig_train.bridging.fitting import Sentences, Settings
from cogsig_train.bridging.folds import FOLDS, cross_validation, whole
from cogsig_train.bridging.labels.examples import Labeller
from cogsig_train.bridging.labels.tasks import TASKS
from cogsig_train.bridging.layers import word_mask
from cogsig_train.bridging.network import NetworkShape
from cogsig_train.bridging.trainer import Trial, training
from cogsig_train.bridging.training import train_bridge


def plain_fit(
    shape: NetworkShape, data: Sentences, labels: np.ndarray, steps: int, device: str, threads: int
) -> float:
    """Seconds for one network over a packed nn.LSTM, start-up and padding left out."""
    torch.set_num_threads(threads)
    lengths, wanted = torch.tensor(data.lengths), torch.tensor(labels, device=device)
    padded = pad_sequence(torch.tensor(data.signals).split(lengths.tolist()), True).to(device)
    network = BridgeNetwork(shape).to(device)
    optimiser = torch.optim.AdamW(network.parameters(), Settings().rate)

    def loop(count: int) -> None:
        for _ in range(count):
            batch = torch.randperm(len(lengths))[: Settings().batch]
            signals = padded[batch, : lengths[batch].max()]
            loss = network.loss(signals, lengths[batch].to(device), wanted[batch])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        loss.item()

    loop(3)
    return call(lambda: loop(steps))


def time_fitting(device: str, threads: int, counts: list[int]) -> None:
    table, settings = read_signals(ZUCO), Settings()
    examples, values = Labeller(table).task(TASKS["WordLen"]), table.values(EYE)
    seeds = range(-(-max(counts) // FOLDS))
    trials = [
        Trial(s, values) for seed in seeds for s in cross_validation(whole(examples, (seed,)))
    ]
    first, train = trials[0], trials[0].split.train
    job = first.shape, first.sentences(train), first.split.labels(train), first.steps(settings)
    plain = 1 / plain_fit(*job, device, threads)
    print(f"plain loop, {threads} threads: {plain:.2f} fits/s")
    if device == "cpu":
        with ProcessPoolExecutor(threads, get_context("spawn")) as pool:
            jobs = [pool.submit(plain_fit, *job, device, 1) for _ in range(threads)]
            side_by_side = sum(1 / job.result() for job in jobs)
        print(f"plain loop, {threads} processes: {side_by_side:.2f} fits/s")
        plain = max(plain, side_by_side)
    with training(settings, device, threads) as trainer:
        trainer.fit(trials[:1])
        for count in counts:
            rate = count / call(lambda count=count: trainer.fit(trials[:count]), 3)
            print(f"cogsig, {count} models: {rate:.2f} fits/s, {rate / plain:.1f}×", flush=True)


def time_scoring(device: str, threads: int) -> None:
    table = read_signals(ZUCO)
    tags = table.chunk.batch.select(["sentence_id", "word", "ner", *EYE]).to_pandas()
    torch.set_num_threads(threads)
    for name, label in (("sentence", {"task": "WordLen"}), ("word", {"label": "ner"})):
        with TemporaryDirectory() as folder:
            train_bridge(tags, output=Path(folder), settings=Settings(0, min_steps=5), **label)
            bridge = Bridge(folder, device, threads)
        shape = NetworkShape(
            len(EYE), len(bridge.classes), table.words.lengths.max(), bridge.per_word
        )
        network = BridgeNetwork(shape).to(device).eval()
        for sentences in (1, 689, 13_780):
            chosen = np.arange(sentences) % table.words.sentence_count
            data = table.values(EYE)[table.words.rows_of(chosen)], table.words.lengths[chosen]
            repeats = 3 + 20_000 // (sentences + 100)
            ours = call(lambda b=bridge, d=data: b.score(*d), repeats)
            eager = min(
                call(lambda n=network, d=data, s=size: eager_scores(n, *d, s), repeats)
                for size in (64, 512)
            )
            words = len(data[0])
            print(
                f"scoring {words:,} words by {name}: {words / ours:,.0f} words/s, "
                f"eager torch {words / eager:,.0f}, {eager / ours:.1f}×",
                flush=True,
            )


@torch.inference_mode()
def eager_scores(
    network: BridgeNetwork, values: np.ndarray, lengths: np.ndarray, size: int
) -> None:
    """Labels from length-sorted batches. For words, it is spared their probabilities."""
    device = network.head.bias.device
    sentences = ((torch.from_numpy(values) - 3) / 2).split(lengths.tolist())
    for batch in torch.from_numpy(np.argsort(lengths)).split(size):
        signals = pad_sequence([sentences[at] for at in batch.tolist()], True).to(device)
        counts = torch.from_numpy(lengths)[batch].to(device)
        scores, _ = network(signals, counts)
        if network.shape.per_word:
            network.crf.decode(scores, word_mask(counts, signals.shape[1]))
        else:
            scores.softmax(1).cpu()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--threads", type=int, default=thread_count(None))
    parser.add_argument("--models", type=int, nargs="+", default=[6, 30])
    parser.add_argument("--only", choices=["fitting", "scoring"])
    arguments = parser.parse_args()
    if arguments.only != "scoring":
        time_fitting(arguments.device, arguments.threads, arguments.models)
    if arguments.only != "fitting":
        time_scoring(arguments.device, arguments.threads)

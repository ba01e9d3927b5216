"""A study's tidy tables."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from cogsig_train.bridging.findings import Finding
from cogsig_train.bridging.folds import FOLDS
from cogsig_train.bridging.results import MODELS, NETWORK, NO_ENCODER, SHUFFLED
from cogsig_train.bridging.statistics import METRICS, CorrectedT, estimate, share

Rows = Iterator[dict[str, object]]
_EFFECT_COLUMNS = ("signal", "r", "partial_r", "low", "high", "p")
_OF_ATTENTION = ("attention", "masking", "ablation")


def study_tables(findings: Sequence[Finding]) -> dict[str, pd.DataFrame]:
    """By name. Every table has `task` and `signal_set`; one without rows is left out."""
    makers = {
        "findings": _findings,
        "effects": _effects,
        "attention": _attention,
        "scores": _scores,
        "fits": _fits,
        "masking": _masking,
        "ablation": _ablation,
        "importance": _importance,
        "selection": _selection,
    }
    tables = {
        name: pd.DataFrame(
            {"task": finding.result.task, **row, "signal_set": finding.result.signal_set}
            for finding in findings
            if finding.has_attention or name not in _OF_ATTENTION
            for row in rows_of(finding)
        )
        for name, rows_of in makers.items()
    }
    return {name: table for name, table in tables.items() if len(table)}


def _interval(name: str, found: CorrectedT) -> dict[str, float]:
    return {name: found.mean, "low": found.low, "high": found.high}


def _findings(finding: Finding) -> Rows:
    control = finding.against[SHUFFLED]
    rivals = {f"p_{model}": test.p for model, test in finding.against.items() if model != SHUFFLED}
    yield {
        "signal_set": None,
        "verdict": finding.verdict,
        "leader": finding.leader or "",
        "sentences": finding.result.sentences,
        **_interval("auc_gain", control.gain),
        "p_uncorrected": control.gain.p,
        "p": control.p,
        **rivals,
        "seed_agreement": finding.seed_agreement,
        "ablation_agreement": finding.ablation_agreement,
        "carriers": ", ".join(effect.signal for effect in finding.carriers),
        "partial_r": finding.carriers[0].partial_r if finding.carriers else np.nan,
        "attention_verdict": finding.attention_verdict,
        "attention_leader": finding.attention_leader or "",
        "summary": " ".join(finding.sentences()),
    }


def _effects(finding: Finding) -> Rows:
    for effect in finding.effects.signals if finding.effects else []:
        yield {
            "signal_set": None,
            **{name: getattr(effect, name) for name in _EFFECT_COLUMNS},
            "class": effect.contrast,
            "carries": effect in finding.carriers,
        }


def _attention(finding: Finding) -> Rows:
    result = finding.result
    for signal, values in zip(result.signals, result.attention[NETWORK].T, strict=True):
        yield {
            "signal": signal,
            **_interval("attention", share(values)),
            "verdict": finding.attention_verdict,
            "seed_agreement": finding.seed_agreement,
        }


def _scores(finding: Finding) -> Rows:
    for model in filter(finding.result.scores.__contains__, MODELS):
        for metric, values in zip(METRICS, finding.result.scores[model].T, strict=True):
            yield {"model": model, "metric": metric, **_interval("score", share(values))}


def _fits(finding: Finding) -> Rows:
    for model, fits in finding.result.scores.items():
        for fit, values in enumerate(fits):
            scores = dict(zip(METRICS, values, strict=True))
            yield {"model": model, "repeat": fit // FOLDS + 1, "fold": fit % FOLDS + 1, **scores}


def _masking(finding: Finding) -> Rows:
    result = finding.result
    order = np.argsort(-result.attention[NETWORK].mean(0), kind="stable")
    for rank, place in enumerate(order):
        for masked, at, signal in (
            ("alone", place, result.signals[place]),
            ("cumulative", rank, ""),
        ):
            scores = result.masking[masked][:, at]
            changes = (scores - result.scores[NETWORK]).T
            for metric, values, change in zip(METRICS, scores.T, changes, strict=True):
                yield {
                    "masked": masked,
                    "rank": rank + 1,
                    "signal": signal,
                    "metric": metric,
                    "score": estimate(values).mean,
                    **_interval("change", estimate(change)),
                }


def _ablation(finding: Finding) -> Rows:
    result = finding.result
    for model in (NETWORK, NO_ENCODER, SHUFFLED):
        for signal, values in zip(result.signals, result.attention[model].T, strict=True):
            yield {"model": model, "signal": signal, **_interval("attention", share(values))}


def _importance(finding: Finding) -> Rows:
    for selector, folds in finding.result.importance.items():
        means = folds.mean(0)
        ranks = np.argsort(np.argsort(-means, kind="stable")) + 1
        for signal, mean, rank in zip(finding.result.signals, means, ranks, strict=True):
            yield {"selector": selector, "signal": signal, "importance": abs(mean), "rank": rank}


def _selection(finding: Finding) -> Rows:
    for name, scores in finding.result.selection.items():
        selector, classifier = name.split("/")
        for top, metric in np.ndindex(scores.shape[1:]):
            yield {
                "selector": selector,
                "classifier": classifier,
                "k": top + 1,
                "metric": METRICS[metric],
                **_interval("score", share(scores[:, top, metric])),
            }

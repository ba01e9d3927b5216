"""Test a study's experiments together, correcting each kind of test for their number."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from cogsig_train.bridging.conclusions import conclusion
from cogsig_train.bridging.effects import Effects
from cogsig_train.bridging.findings import Comparison, Finding, ranked_attention
from cogsig_train.bridging.results import FIXATION, NETWORK, SHUFFLED, TEXT, Result
from cogsig_train.bridging.statistics import AUC, LEVEL, estimate, holm


def judge(results: Sequence[Result], effects: Sequence[Effects] | None = None) -> list[Finding]:
    """Each kind of test is corrected across all of `results`."""
    against: list[dict[str, Comparison]] = [{} for _ in results]
    for model in (SHUFFLED, TEXT, FIXATION):
        gains = {
            place: estimate((result.scores[NETWORK] - result.scores[model])[:, AUC])
            for place, result in enumerate(results)
            if model in result.scores
        }
        for place, p in zip(gains, holm([gain.p for gain in gains.values()]), strict=True):
            against[place][model] = Comparison(gains[place], p)
    corrected = [None] * len(results) if effects is None else corrected_effects(effects)
    findings = list(map(Finding, results, against, corrected))

    won = [place for place, finding in enumerate(findings) if finding.network_won]
    for place, p in zip(won, holm([_lead(results[place]) for place in won]), strict=True):
        finding = findings[place]
        if p < LEVEL and finding.seeds_with_leader == finding.result.seeds > 1:
            first = ranked_attention(finding.result)[0][0]
            findings[place] = replace(finding, attention_leader=first)
    return [replace(finding, summary=conclusion(finding)) for finding in findings]


def corrected_effects(effects: Sequence[Effects]) -> list[Effects]:
    """With p-values corrected for every signal of every experiment."""
    p_values = iter(holm([one.p for one in chain.from_iterable(e.signals for e in effects)]))
    return [
        replace(experiment, signals=[replace(one, p=next(p_values)) for one in experiment.signals])
        for experiment in effects
    ]


def _lead(result: Result) -> float:
    """Two-sided, since the data picked which of the two is first."""
    attention = ranked_attention(result)[1]
    if attention.shape[1] < 2:
        return 1.0
    return min(2 * estimate(attention[:, 0] - attention[:, 1]).p, 1.0)

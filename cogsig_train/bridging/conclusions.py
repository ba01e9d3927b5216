"""Draw a study's conclusions: test its experiments together, and put each finding in words."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from cogsig_train.bridging.confounds import ORDER, UNEVEN
from cogsig_train.bridging.effects import Effect, Effects
from cogsig_train.bridging.findings import Comparison, Finding, ranked_attention
from cogsig_train.bridging.results import FIXATION, NETWORK, SHUFFLED, TEXT, Result
from cogsig_train.bridging.statistics import AUC, LEVEL, estimate, holm, mean_over_fits

_MOST_NAMED = 3
"""A conclusion names this many signals, and counts the rest."""
_RIVALS = {TEXT: "word length and frequency", FIXATION: "fixation probability"}


def judge(
    results: Sequence[Result], effects: Sequence[Effects] | None = None, noun: str = "sentences"
) -> list[Finding]:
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
    findings = [Finding(*one, noun=noun) for one in zip(results, against, corrected, strict=True)]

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
    """The p-value of the lead in attention that the first signal has over the second.

    It is two-sided, since the data picked which of the two is first.
    """
    attention = ranked_attention(result)[1]
    if attention.shape[1] < 2:
        return 1.0
    return min(2 * estimate(attention[:, 0] - attention[:, 1]).p, 1.0)


def conclusion(finding: Finding) -> list[str]:
    lines = []
    if finding.effects and finding.effects.signals and (finding.carriers or not finding.too_small):
        lines += _beyond_the_text(finding, finding.effects)
    lines += _about_the_network(finding)
    if finding.effects is None and finding.network_won and finding.result.unevenness > UNEVEN:
        lines.append(
            "The label is unevenly spread through the table, so whatever differs between texts or "
            "recording sessions could account for this."
        )
    if finding.network_won and finding.result.caveat:
        lines.append(finding.result.caveat)
    return lines


def number(value: float, digits: int = 2, sign: str = "") -> str:
    """A number for prose: with a true minus sign, and a dash where there is none."""
    return "–" if np.isnan(value) else f"{value:{sign}z.{digits}f}".replace("-", "−")


def in_words(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def _beyond_the_text(finding: Finding, effects: Effects) -> list[str]:
    carriers, confounds = finding.carriers, in_words(effects.confounds)
    adjusted = f"Adjusted for {confounds}" if confounds else "With nothing adjusted for"
    if not carriers:
        lines = [f"{adjusted}, no signal is shown to carry it."]
    elif finding.leader:
        verb = "leads" if finding.has_attention else "carries it"
        lines = [f"{adjusted}, {finding.leader} {verb} ({_size(carriers[0])})."]
        leading = finding.result.signals_of(finding.leader)
        if others := [one for one in carriers if one.signal not in leading]:
            lines.append(f"It also shows in {_named(others)}.")
    else:
        lines = [f"{adjusted}, it shows in {_named(carriers)}, but no signal clearly leads."]
    if confounds and (explanation := _explanation(finding, effects)):
        lines.append(explanation)
    if ORDER in effects.defining and carriers:
        lines.append("The table is sorted by this label; that is taken not to be recording order.")
    return lines


def _explanation(finding: Finding, effects: Effects) -> str | None:
    """What became of the signal that seems to lead before adjusting."""
    if finding.attention_leader:
        name = finding.result.signals_of(finding.attention_leader)[0]
        seeming = next(effect for effect in effects.signals if effect.signal == name)
    else:
        seeming = max(effects.signals, key=lambda effect: abs(np.nan_to_num(effect.r)))
    if seeming.signal in finding.result.signals_of(finding.leader) or np.isnan(seeming.r):
        return None
    # A correlation smaller than the width of its interval never seemed to lead.
    if not finding.attention_leader and abs(seeming.r) < seeming.high - seeming.low:
        return None
    left = np.nan_to_num(seeming.partial_r)
    if left * seeming.r > seeming.r**2 / 2:  # Over half of the correlation is left.
        if seeming in finding.carriers and not finding.attention_leader:
            return None
        return f"{seeming.signal} is not shown to lead once adjusted ({_size(seeming)})."
    # A confound is named if, by itself, it takes away a tenth of the correlation.
    causes = [
        name
        for name, singly in zip(effects.confounds, seeming.adjusted_singly, strict=True)
        if singly * seeming.r < 0.9 * seeming.r**2
    ]
    change = f"goes from {number(seeming.r, sign='+')} to {number(left, sign='+')}"
    how = "largely " * (seeming in finding.carriers)
    return (
        f"{seeming.signal}'s correlation is {how}explained by "
        f"{in_words(causes or effects.confounds)}: it {change}."
    )


def _about_the_network(finding: Finding) -> list[str]:
    control, result = finding.against[SHUFFLED], finding.result
    own, other = (mean_over_fits(result.scores[model])[AUC] for model in (NETWORK, SHUFFLED))
    p = "p < 0.001" if control.p < 0.001 else f"p = {control.p:.2g}"
    figures = f"AUC {own:.2f} against {other:.2f}, {p}"
    if finding.too_small:
        lines = [f"For the network, the data are too few to tell. {finding.too_small}."]
    elif finding.network_won:
        lines = [f"The network beats shuffled signals ({figures})."]
    elif finding.attention_verdict == "too few to tell":
        low, high = (number(edge, sign="+") for edge in (control.gain.low, control.gain.high))
        lines = [f"The network's gain over shuffled signals may be {low} to {high} in AUC."]
    else:
        by = " by enough to matter" * (control.p < LEVEL)
        lines = [f"The network does not beat shuffled signals{by} ({figures})."]
    for model, words in _RIVALS.items():
        if model in finding.against and finding.network_won:
            auc = mean_over_fits(result.scores[model])[AUC]
            verb = "also beats" if finding.against[model].won else "is not shown to beat"
            lines.append(f"It {verb} {words} alone (AUC {auc:.2f}).")
    return [*lines, _about_attention(finding)]


def _about_attention(finding: Finding) -> str:
    if not finding.has_attention:
        return "With a single signal, attention has no meaning."
    if not finding.network_won:
        return "So its attention means nothing."
    if finding.attention_leader:
        return f"Unadjusted, {finding.attention_leader} draws the most attention, in every seed."
    if finding.result.seeds == 1:
        return "One seed cannot show which signal draws the most attention."
    return "No signal clearly draws the most attention."


def _size(effect: Effect) -> str:
    contrast = f" for {effect.contrast}" * bool(effect.contrast)
    low, high = (number(edge, sign="+") for edge in (effect.low, effect.high))
    return f"partial r {number(effect.partial_r, sign='+')}{contrast}, {low} to {high}"


def _named(effects: Sequence[Effect]) -> str:
    names = [f"{one.signal} ({number(one.partial_r, sign='+')})" for one in effects[:_MOST_NAMED]]
    more = len(effects) - len(names)
    return in_words([*names, *[f"{more} more"] * bool(more)])

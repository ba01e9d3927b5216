"""What may be concluded from each experiment, and what may not."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from cogsig_infer.metrics import spearman
from cogsig_kernels.jit import Doubles
from cogsig_train.bridging.confounds import UNEVEN
from cogsig_train.bridging.effects import FEWEST_IN_CLASS, Effect, Effects
from cogsig_train.bridging.labels.examples import OWN_COLUMN
from cogsig_train.bridging.results import NETWORK, NO_ENCODER, SHUFFLED, Result
from cogsig_train.bridging.statistics import LEVEL, CorrectedT, by_seed, seed_agreement

Verdict = Literal["finding", "unadjusted only", "no evidence", "too few to tell"]
FEWEST_SENTENCES, FEWEST_TO_CORRELATE = 50, 20
"""With fewer different sentences than the first, the network's tests are not trusted; with fewer
than the second, no signal is said to carry a label."""
SMALLEST_GAIN = 0.01
"""In AUC. Near a perfect score, less than this can be significant and still mean nothing."""
LARGE_GAIN, LARGE_EFFECT = 0.1, 0.3
"""In AUC, and as a partial correlation. Data that cannot rule these out are too few to say that
there is nothing."""
SMALLEST_EFFECT = 0.07
"""As a partial correlation, half a percent of the variance. Frequencies are only estimates, so in
a large table a trace of a confound can stay significant."""
_SOLVED_BY_THE_TEXT = ("SenLen", "BShift")
"""Tasks in which a network can gain without the signals carrying anything."""


@dataclass(frozen=True)
class Comparison:
    gain: CorrectedT
    """The network's AUC less the other model's, fold by fold."""
    p: float
    """Corrected for the number of experiments in the study."""

    @property
    def won(self) -> bool:
        return self.p < LEVEL and self.gain.mean >= SMALLEST_GAIN


@dataclass(frozen=True)
class Finding:
    """What one experiment shows. The manual's guide to studies defines the verdicts."""

    result: Result
    against: dict[str, Comparison]
    """By model: the shuffled control, length and frequency, and fixation probability."""
    effects: Effects | None
    """With p-values corrected for the whole study. None in a study of format 1."""
    attention_leader: str | None = None
    """Where the network beats its control, the signal that clearly draws the most attention.
    Nothing is adjusted for. Identical signals are one, named `A = B`."""
    summary: Sequence[str] = ()
    noun: str = "sentences"
    """What `result.sentences` counts: `items` for a table without words."""

    @property
    def name(self) -> str:
        return f"{self.result.task} from {self.result.signal_set}"

    @property
    def verdict(self) -> Verdict:
        if self.effects is None:
            return self.attention_verdict
        if self.carriers:
            return "finding"
        if self.network_won:
            return "unadjusted only"
        is_open = any(max(-one.low, one.high) >= LARGE_EFFECT for one in self.effects.signals)
        return "too few to tell" if is_open else self.attention_verdict

    @property
    def attention_verdict(self) -> Verdict:
        """Whether the network's attention, and all else that comes from it, may be reported."""
        if not self.network_won:
            is_clear = not self.too_small and self.against[SHUFFLED].gain.high < LARGE_GAIN
            return "no evidence" if is_clear else "too few to tell"
        if self.effects is None:
            stands = self.result.unevenness <= UNEVEN
        else:
            stands = bool(self.carriers) and self.attention_leader in (None, self.leader)
        is_fair = self.result.meaning == OWN_COLUMN or self.result.task not in _SOLVED_BY_THE_TEXT
        return "finding" if stands and is_fair else "unadjusted only"

    @property
    def network_won(self) -> bool:
        return self.against[SHUFFLED].won and not self.too_small

    @property
    def has_attention(self) -> bool:
        """A single signal gets all the attention, whatever it carries."""
        return len(self.result.signals) > 1

    @cached_property
    def ranked_effects(self) -> list[Effect]:
        """The strongest first."""
        effects = self.effects.signals if self.effects else []
        return sorted(effects, key=lambda effect: -abs(np.nan_to_num(effect.partial_r)))

    @cached_property
    def carriers(self) -> list[Effect]:
        """The signals that carry the label beyond its confounds, the strongest first."""
        if self.result.sentences < FEWEST_TO_CORRELATE:
            return []
        return [
            effect
            for effect in self.ranked_effects
            if effect.p < LEVEL and abs(effect.partial_r) >= SMALLEST_EFFECT
        ]

    @property
    def leader(self) -> str | None:
        """The signal that carries the label, and more strongly than any other, once adjusted."""
        if self.effects is None:
            return self.attention_leader if self.verdict == "finding" else None
        if not self.carriers:
            return None
        twins = self.result.twins(self.carriers[0].signal)
        rivals = [
            effect
            for effect in self.ranked_effects
            if effect.signal not in twins and not np.isnan(effect.partial_r)
        ]
        return " = ".join(twins) if all(rival.p_behind < LEVEL for rival in rivals) else None

    @property
    def too_small(self) -> str | None:
        """Why the network's tests cannot be trusted."""
        if (sentences := self.result.sentences) < FEWEST_SENTENCES:
            return f"There are {sentences} {self.noun}, and it needs {FEWEST_SENTENCES}"
        if (second := sorted(self.result.classes.values())[-2]) < FEWEST_IN_CLASS:
            return f"The second class has {second} examples, and it needs {FEWEST_IN_CLASS}"
        return None

    @property
    def seeds_with_leader(self) -> int:
        """How many seeds put first the signal that is first overall."""
        attention = ranked_attention(self.result)[1]
        return int((by_seed(attention, self.result.seeds).argmax(1) == 0).sum())

    @cached_property
    def seed_agreement(self) -> float:
        return seed_agreement(self.result.attention[NETWORK], self.result.seeds)

    @property
    def ablation_agreement(self) -> float:
        """The rank correlation of attention with and without the encoder."""
        return spearman(*(self.result.attention[m].mean(0) for m in (NETWORK, NO_ENCODER)))

    def sentences(self) -> list[str]:
        """The conclusion in plain words."""
        return list(self.summary)


def ranked_attention(result: Result) -> tuple[list[str], Doubles]:
    """Names and fits × signals, the highest first. Identical signals get their mean, since a
    sum would put them first where attention is flat."""
    groups = list(dict.fromkeys(map(result.twins, result.signals)))
    places = [[result.signals.index(signal) for signal in group] for group in groups]
    attention = np.stack([result.attention[NETWORK][:, at].mean(1) for at in places], 1)
    order = np.argsort(-attention.mean(0), kind="stable")
    return [" = ".join(groups[place]) for place in order], attention[:, order]

"""What one experiment measured, fit by fit. Tables, figures and findings all derive from it."""

from dataclasses import dataclass, field

from cogsig_kernels.jit import Doubles

NETWORK, NO_ENCODER, SHUFFLED = "network", "no_encoder", "shuffled"
MAJORITY, LOGISTIC, TEXT, FIXATION = "majority", "logistic", "length_frequency", "fixation"
MODELS = {
    NETWORK: "Network",
    SHUFFLED: "Shuffled signals",
    MAJORITY: "Majority class",
    LOGISTIC: "Logistic regression",
    TEXT: "Length and frequency",
    FIXATION: "Fixation probability",
    NO_ENCODER: "Without encoder",
}
SELECTORS = {
    "attention": "Attention",
    "mutual_information": "Mutual information",
    "rfe": "Recursive elimination",
    "random_forest": "Random forest",
}
CLASSIFIERS = {"logistic": "Logistic regression", "lstm": "LSTM"}


@dataclass(frozen=True)
class Result:
    """An array's first axis is the fit: the first seed's folds, then the second's, and so on.

    An axis of metrics follows `statistics.METRICS`.
    """

    task: str
    meaning: str
    caveat: str
    signal_set: str
    signals: list[str]
    duplicates: list[list[str]]
    sentences: int
    classes: dict[str, int]
    """Units in each class."""
    seeds: int
    scores: dict[str, Doubles]
    """By model: fits × metrics."""
    attention: dict[str, Doubles]
    """By model: fits × signals, the mean over held-out sentences."""
    masking: dict[str, Doubles]
    """Fits × signals × metrics: `alone` masks that signal, `cumulative` that many from the top."""
    unevenness: float = 0.0
    """How much the label depends on the place in the table: see `statistics.unevenness`."""
    importance: dict[str, Doubles] = field(default_factory=dict)
    """By selector: the first seed's folds × signals."""
    selection: dict[str, Doubles] = field(default_factory=dict)
    """By `selector/classifier`: the first seed's folds × k × metrics."""

    def twins(self, signal: str) -> tuple[str, ...]:
        """`signal` and the signals that are the same as it."""
        return next((tuple(group) for group in self.duplicates if signal in group), (signal,))

    def signals_of(self, leader: str | None) -> list[str]:
        """The signal that a leader is, or the identical ones that it names as `A = B`."""
        return [signal for signal in self.signals if " = ".join(self.twins(signal)) == leader]

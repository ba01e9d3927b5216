"""The options that only some gaze recipes take, declared once for every command that trains.

Their defaults and limits are in each recipe's `Options`, which is too slow to import for `--help`.
"""

from typing import Literal

from cogsig_cli.options import optional

STUDENT_AND_ENSEMBLE = {
    "text": optional(list[str], "FILE", "More text, without gaze, to distil on."),
    "language_model": optional(str, "NAME|DIR", "The ensemble's causal model: GPT-2, or none."),
    "borrow": optional(list[str], "DATA", "Other corpora for the ensemble to draw on, or none."),
}
FEATURES = {
    "features": optional(list[str], "A,B", "By default word_id,length,syllables,encoder."),
}
PAPER = {
    "encoder": optional(str, "NAME|DIR", "A Hugging Face encoder; by default bert-base-uncased."),
    "tune": optional(int, "N", "Try N sets of parameters for each measure."),
    "epochs": optional(int, "N", "The most epochs for a network; by default 100."),
    "context": optional(int, "K", "Words in each of the CNN's windows; by default 10."),
    "filters": optional(int, "N", "The CNN's width; by default 64."),
    "pooling": optional(Literal["average", "max"], None, "The CNN's pooling; by default average."),
}

"""`cnn`: Choudhary et al.'s network over the words to the left and right, one for each measure.

Each side's K words × features are read as an image with one channel.
"""

from dataclasses import dataclass
from typing import Literal

from optuna.distributions import CategoricalDistribution
from torch import nn

from cogsig_infer.errors import check_range
from cogsig_infer.recordings.gaze_table import GazeTable
from cogsig_train.choudhary.layers import Branches, SelectRows, dense
from cogsig_train.choudhary.networks import Architecture, NetworkOptions, fit_networks
from cogsig_train.choudhary.tuning import Parameters, Space
from cogsig_train.settings import BundleParts, RecipeSettings, check_choice

LOSS = "mae"
SIZES = (2048, 1024, 512, 64, 32, 16, 1)
DEFAULTS: Parameters = {"filters": 64, "batch_size": 32, "learning_rate": 1e-4, "dropout": 0.2}
SPACE: Space = {
    "filters": CategoricalDistribution((32, 64)),
    "batch_size": CategoricalDistribution((16, 32)),
    "learning_rate": CategoricalDistribution((1e-3, 1e-4)),
    "dropout": CategoricalDistribution((0.0, 0.1, 0.2, 0.3, 0.4, 0.5)),
}
_POOLS = {"average": nn.AvgPool2d, "max": nn.MaxPool2d}
_ROWS = 32
"""How many words are scored at once on the CPU. It is few, since each takes 4 MB of feature
maps."""


@dataclass(frozen=True)
class Options(NetworkOptions):
    context: int = 10
    """The paper's K: the words in each window, the word itself included."""
    filters: int | None = None
    """None leaves it to `DEFAULTS`, and to tuning."""
    pooling: Literal["average", "max"] = "average"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("context", self.context, 1, 64)
        check_choice("pooling", self.pooling, list(_POOLS))
        if self.filters is not None:
            check_range("filters", self.filters, 1, 512)


def build(features: int, parameters: Parameters) -> nn.Module:
    words, filters, dropout = (parameters[name] for name in ("context", "filters", "dropout"))

    def convolution(channels: int, size: int = 3) -> nn.Module:
        return nn.Conv2d(channels, filters, size, padding=size // 2)

    def pooling(height: int, width: int) -> list[nn.Module]:
        pool = _POOLS[parameters["pooling"]]((2 if height > 1 else 1, 2 if width > 1 else 1))
        return [pool, nn.Dropout(dropout)]

    def rest_of_branch(channels: int) -> list[nn.Module]:
        return [
            *(nn.BatchNorm2d(channels), nn.ReLU(), *pooling(words, features)),
            *(convolution(channels), nn.ReLU(), *pooling(words // 2, features // 2)),
            nn.Flatten(),
        ]

    # Both sides start at the word itself, so that the odd row that pooling drops is the farthest.
    left = nn.Sequential(
        SelectRows(range(words - 1, -1, -1)),
        Branches(nn.Sequential(convolution(1), nn.ReLU()), convolution(1, 5)),
        *rest_of_branch(2 * filters),
    )
    right = nn.Sequential(
        SelectRows(range(words - 1, 2 * words - 1)),
        *(convolution(1), nn.ReLU(), convolution(filters), nn.ReLU()),
        *rest_of_branch(filters),
    )
    flattened = filters * max(words // 4, 1) * max(features // 4, 1)
    return nn.Sequential(
        Branches(left, right, average=True), dense((flattened, *SIZES), dropout, dropped=3)
    )


def fit(data: GazeTable, settings: RecipeSettings, options: Options) -> BundleParts:
    fixed: Parameters = {"context": options.context, "pooling": options.pooling}
    if options.filters:
        fixed["filters"] = options.filters
    space = {name: values for name, values in SPACE.items() if name not in fixed}
    architecture = Architecture(build, DEFAULTS | fixed, space, options.context - 1, _ROWS)
    return fit_networks(data, settings, options, architecture)

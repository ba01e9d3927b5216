"""`ann`: Choudhary et al.'s dense network, one for each measure."""

from optuna.distributions import CategoricalDistribution
from torch import nn

from cogsig_infer.recordings.gaze_table import GazeTable
from cogsig_train.choudhary.layers import dense
from cogsig_train.choudhary.networks import Architecture, NetworkOptions, fit_networks
from cogsig_train.choudhary.tuning import Parameters, Space
from cogsig_train.settings import BundleParts, RecipeSettings

Options = NetworkOptions
LOSS = "mae"
SIZES = (1024, 512, 256, 64, 16, 1)
DEFAULTS = {"batch_size": 32, "learning_rate": 1e-4, "dropout": 0.2}
SPACE: Space = {
    "batch_size": CategoricalDistribution((16, 32, 64)),
    "learning_rate": CategoricalDistribution((1e-3, 1e-4, 1e-5)),
    "dropout": CategoricalDistribution((0.0, 0.1, 0.2, 0.3, 0.4)),
}


def build(features: int, parameters: Parameters) -> nn.Module:
    return nn.Sequential(nn.Flatten(), dense((features, *SIZES), parameters["dropout"], dropped=3))


def fit(data: GazeTable, settings: RecipeSettings, options: Options) -> BundleParts:
    return fit_networks(data, settings, options, Architecture(build, DEFAULTS, SPACE))

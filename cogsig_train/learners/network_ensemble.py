"""A committee of small networks, trained side by side on the recordings and then averaged."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from cogsig_kernels.jit import Doubles, Floats
from cogsig_train.export.graph import Graph, as_array, check_part
from cogsig_train.hardware import repeatable, torch_device
from cogsig_train.learners.one_cycle import OneCycle, mean_and_spread, train_network
from cogsig_train.settings import RecipeSettings

MEMBERS = 5
_HIDDEN = (128, 64)
_RAMPS = 4
"""Each feature also becomes this many ramps, one between each pair of neighbouring quantiles."""
_MOST_SPREADS = 5
"""A standardised feature is clipped at this many standard deviations, so that odd input is safe."""
_DROPOUT = 0.05
_GATE_SPEED = 5
"""Each input is multiplied by a learnt gate. Gates learn this many times as fast as other weights,
so that a useless input is shut out early."""
_BATCH = 256
_EPOCHS = 12
_LEARNING_RATE, _WEIGHT_DECAY = 3e-3, 1.0


class NetworkEnsemble(nn.Module):
    def __init__(self, features: Floats, values: Doubles) -> None:
        super().__init__()
        self.ramp_weights, self.ramp_biases, self.limits = _ramps(features)
        self.mean, self.spread = mean_and_spread(values)
        sizes = list(pairwise((len(self.ramp_biases), *_HIDDEN, values.shape[1])))
        self.weights = nn.ParameterList(
            (torch.rand(MEMBERS, *size) * 2 - 1) / size[0] ** 0.5 for size in sizes
        )
        self.biases = nn.ParameterList(torch.zeros(MEMBERS, 1, size[1]) for size in sizes)
        self.gates = nn.Parameter(torch.full((MEMBERS, 1, sizes[0][0]), 1 / _GATE_SPEED))

    def layers(self) -> list[tuple[Tensor, Tensor]]:
        first, *others = self.weights
        gated = first * (_GATE_SPEED * self.gates.mT)
        return list(zip([gated, *others], self.biases, strict=True))

    def prepared(self, features: Floats) -> Tensor:
        ramps = features @ self.ramp_weights + self.ramp_biases
        return torch.from_numpy(ramps.clip(-self.limits, self.limits))

    def forward(self, x: Tensor) -> Tensor:
        """Members × words × inputs to members × words × standardised measures."""
        for layer, (weights, biases) in enumerate(self.layers()):
            if layer:
                x = nn.functional.dropout(x.relu(), _DROPOUT, self.training)
            x = torch.baddbmm(biases, x, weights)
        return x

    def predict(self, features: Floats) -> Floats:
        """The members' mean, in the measures' own units."""
        standard = self(self.prepared(features).expand(MEMBERS, -1, -1)).mean(0)
        return as_array(standard) * self.spread + self.mean

    def add_to(self, graph: Graph, features: str) -> str:
        value = graph.op("Gemm", features, self.ramp_weights, self.ramp_biases)
        value = graph.op("Min", graph.op("Max", value, -self.limits), self.limits)
        for layer, (weights, biases) in enumerate(self.layers()):
            value = graph.op("Relu", value) if layer else value
            value = graph.op("Add", graph.op("MatMul", value, as_array(weights)), as_array(biases))
        value = graph.op("ReduceMean", value, axes=[0], keepdims=0)
        return graph.op("Add", graph.op("Mul", value, self.spread), self.mean)


def _ramps(features: Floats) -> tuple[Floats, Floats, Floats]:
    """An affine map and its limits: standardised features, and ramps between their quantiles.

    Ramps let a network bend its response where a tree would split. Limits bound odd input.
    """
    ramps = []
    for column, (mean, spread) in enumerate(zip(*mean_and_spread(features), strict=True)):
        ramps.append((column, mean, spread, _MOST_SPREADS))
        edges = np.unique(np.quantile(features[:, column], np.linspace(0, 1, _RAMPS + 1)))
        # A feature with hardly any different values, such as a flag, needs no ramps.
        for low, high in pairwise(edges if len(edges) > 3 else []):
            ramps.append((column, (low + high) / 2, max(high - low, spread / 100) / 2, 1))
    columns, middles, scales, limits = np.array(ramps, np.float32).T
    weights = (np.arange(features.shape[1])[:, None] == columns) / scales
    return weights, -middles / scales, limits


def fit_network_ensemble(
    features: Floats, values: Doubles, weights: Doubles, settings: RecipeSettings
) -> NetworkEnsemble:
    device = torch_device(settings.device)
    with repeatable(settings.seed, threads=1):
        committee = NetworkEnsemble(features, values).to(device)
        standard = (values - committee.mean) / committee.spread
        counted = ~np.isnan(values) * weights[:, None]
        x = committee.prepared(features).to(device)
        y, weight = (
            torch.tensor(np.nan_to_num(a), device=device).float() for a in (standard, counted)
        )
        # Smooth L1 is squared loss below `beta`, and absolute loss above it.
        beta = 0.2 if settings.loss == "mae" else 100.0

        def loss() -> Tensor:
            rows = torch.randint(len(x), (MEMBERS, _BATCH), device=device)
            errors = nn.functional.smooth_l1_loss(
                committee(x[rows]), y[rows], beta=beta, reduction="none"
            )
            return (errors * weight[rows]).mean()

        plan = OneCycle(max(_EPOCHS * len(x) // _BATCH, 100), _LEARNING_RATE, _WEIGHT_DECAY)
        train_network(committee, loss, plan, settings, "Fitting networks", [committee.gates])
    check_part(committee.add_to, committee.predict, [features[:1], features[:500]])
    return committee

"""The training loop of the small gaze networks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from cogsig_kernels.jit import Doubles, Floats
from cogsig_train.settings import RecipeSettings


@dataclass(frozen=True)
class OneCycle:
    steps: int
    learning_rate: float
    weight_decay: float


def train_network(
    network: nn.Module,
    loss: Callable[[], Tensor],
    plan: OneCycle,
    settings: RecipeSettings,
    stage: str,
    undecayed: Sequence[Tensor] = (),
) -> None:
    """Lower `loss`, which draws its own batch: AdamW, with one cycle of the learning rate."""
    decayed = [one for one in network.parameters() if all(one is not free for free in undecayed)]
    groups: list[dict[str, Any]] = [{"params": decayed}, {"params": undecayed, "weight_decay": 0.0}]
    optimiser = torch.optim.AdamW(
        groups, plan.learning_rate, weight_decay=plan.weight_decay, fused=True
    )
    cycle = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, plan.learning_rate, total_steps=plan.steps, pct_start=0.1
    )
    for step in range(plan.steps):
        if step % 50 == 0:
            settings.progress(stage, step, plan.steps)
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()
        cycle.step()
    network.eval().cpu()


def mean_and_spread(values: Floats | Doubles) -> tuple[Floats, Floats]:
    """Of each column, without its NaNs. A constant column's spread is 1, to divide by."""
    mean, spread = np.nanmean(values, 0, np.float64), np.nanstd(values, 0, np.float64)
    varies = spread > 1e-6 * np.abs(mean)
    return np.asarray(mean, np.float32), np.where(varies, spread, 1).astype(np.float32)

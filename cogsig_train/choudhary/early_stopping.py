"""Train one network on one measure: Adam, the paper's schedule, and early stopping."""

import io
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from cogsig_train.checkpoints import load, save
from cogsig_train.choudhary.tuning import Parameters
from cogsig_train.hardware import replayed
from cogsig_train.settings import RecipeSettings

STEADY_EPOCHS = 15
"""The learning rate starts to decay after this many epochs."""
DECAY = math.exp(-0.1)
"""What each later epoch multiplies the learning rate by."""
PLATEAU_EPOCHS, PLATEAU_FACTOR = 3, 0.2
"""After so many epochs without a better validation error, the rate is multiplied by the factor."""
PATIENCE = 6
"""Training stops after this many epochs without a better validation error."""
SAVE_SECONDS = 60.0
"""A checkpoint can be a gigabyte, so one is written at most this often."""
_VALIDATION_ROWS = 128


@dataclass(frozen=True)
class TrainingTensors:
    """On the training device."""

    inputs: Callable[[Tensor], Tensor]
    """The network's input for some rows."""
    targets: Tensor
    learn: Tensor
    validate: Tensor


@dataclass
class EarlyStopping:
    """Each epoch's learning rate and when to stop, given the validation errors so far."""

    first_rate: float
    errors: list[float] = field(default_factory=list)

    @property
    def best_epoch(self) -> int:
        return self.errors.index(min(self.errors))

    @property
    def exhausted(self) -> bool:
        return bool(self.errors) and len(self.errors) - 1 - self.best_epoch >= PATIENCE

    @property
    def rate(self) -> float:
        rate, least, waited = self.first_rate, math.inf, 0
        for error in self.errors:
            least, waited = min(least, error), 0 if error < least else waited + 1
            if waited == PLATEAU_EPOCHS:
                rate, waited = rate * PLATEAU_FACTOR, 0
        return rate * DECAY ** max(len(self.errors) + 1 - STEADY_EPOCHS, 0)


def train_until_best(
    network: nn.Module,
    examples: TrainingTensors,
    parameters: Parameters,
    epochs: int,
    key: str,
    settings: RecipeSettings,
    stage: str,
) -> EarlyStopping:
    """Leave `network` as it was after its best epoch. `key` names the run's checkpoint."""
    device = examples.targets.device
    rate = torch.tensor(parameters["learning_rate"], device=device)
    on_cuda = device.type == "cuda"
    optimiser = torch.optim.Adam(network.parameters(), rate, fused=True, capturable=on_cuda)
    schedule, best = EarlyStopping(parameters["learning_rate"]), {}
    if saved := load(settings.checkpoints, key):
        state = torch.load(io.BytesIO(saved), device, weights_only=True)
        network.load_state_dict(state["network"])
        optimiser.load_state_dict(state["optimiser"])
        schedule.errors, best = state["errors"], state["best"]
        optimiser.param_groups[0]["lr"] = rate
    size = min(parameters["batch_size"], len(examples.learn))

    def losses(rows: Tensor) -> Tensor:
        narrow = on_cuda and torch.cuda.is_bf16_supported(including_emulation=False)
        with torch.autocast(device.type, torch.bfloat16, enabled=narrow, cache_enabled=False):
            predicted: Tensor = network(examples.inputs(rows))
        misses = predicted[:, 0].float() - examples.targets[rows]
        return misses.abs() if settings.loss == "mae" else misses.square()

    def learn(rows: Tensor) -> None:
        optimiser.zero_grad()
        losses(rows).mean().backward()
        optimiser.step()

    step = replayed(learn) if on_cuda else learn
    saved_at = time.monotonic()
    while len(schedule.errors) < epochs and not schedule.exhausted:
        settings.progress(stage, len(schedule.errors), None)
        # Seeded by the epoch, so that a resumed run is the run that it would have been.
        torch.manual_seed(settings.seed + 7919 * (len(schedule.errors) + 1))
        rate.fill_(schedule.rate)
        network.train()
        shuffled = examples.learn[torch.randperm(len(examples.learn), device=device)]
        for rows in shuffled[: len(shuffled) // size * size].view(-1, size):
            step(rows)
        network.eval()
        with torch.no_grad():
            error = torch.cat(list(map(losses, examples.validate.split(_VALIDATION_ROWS)))).mean()
        schedule.errors.append(float(error.nan_to_num(nan=math.inf)))
        if schedule.best_epoch == len(schedule.errors) - 1:
            best = {name: values.clone() for name, values in network.state_dict().items()}
        if time.monotonic() - saved_at >= SAVE_SECONDS:
            state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
            content = as_bytes({**state, "errors": schedule.errors, "best": best})
            save(settings.checkpoints, key, content)
            saved_at = time.monotonic()
    network.load_state_dict(best)
    return schedule


def as_bytes(state: dict[str, object]) -> bytes:
    buffer = io.BytesIO()
    torch.save(state, buffer)
    return buffer.getvalue()

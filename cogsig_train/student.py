"""The student: a small network that learns a teacher's labels, and its ONNX graph."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from cogsig_kernels.jit import Floats
from cogsig_train.export import Graph
from cogsig_train.hardware import repeatable
from cogsig_train.recipes import Settings

HIDDEN = (128, 64)
EPOCHS = 8
_BATCH = 512


class Student(nn.Module):
    def __init__(self, features: Floats, labels: Floats) -> None:
        super().__init__()
        sizes = (features.shape[1], *HIDDEN, labels.shape[1])
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(sizes))
        self.mean, self.spread = features.mean(0), np.maximum(features.std(0), 1e-3)
        self.label_mean, self.label_spread = labels.mean(0), labels.std(0) + 1e-20

    def forward(self, x: Tensor) -> Tensor:
        for layer in self.layers[:-1]:
            x = layer(x).relu()
        return self.layers[-1](x)


def distil(features: Floats, labels: Floats, settings: Settings) -> bytes:
    with repeatable(settings.seed, 1):
        student = Student(features, labels)
        x = torch.from_numpy((features - student.mean) / student.spread)
        y = torch.from_numpy((labels - student.label_mean) / student.label_spread)
        optimiser = torch.optim.AdamW(student.parameters(), 5e-3)
        for _ in range(EPOCHS):
            for rows in torch.randperm(len(x)).split(_BATCH):
                optimiser.zero_grad()
                nn.functional.mse_loss(student(x[rows]), y[rows]).backward()
                optimiser.step()
    graph = Graph()
    value = graph.op(
        "Div",
        graph.op("Sub", graph.input("features", ["words", features.shape[1]]), student.mean),
        student.spread,
    )
    for layer in student.layers:
        value = graph.op(
            "Gemm", value, layer.weight.detach().numpy(), layer.bias.detach().numpy(), transB=1
        )
        value = graph.op("Relu", value) if layer is not student.layers[-1] else value
    value = graph.op("Add", graph.op("Mul", value, student.label_spread), student.label_mean)
    graph.output("gaze", value, ["words", labels.shape[1]])
    return graph.serialize()

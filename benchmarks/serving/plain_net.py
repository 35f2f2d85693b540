"""A labelled DBN of pixels in plain torch, as both peers serve it. Its chains start from noise."""

import safetensors.torch
import torch
from pydantic import BaseModel
from torch import Tensor
from torch.nn.functional import linear

WHITE = 255


class SampleRequest(BaseModel):
    count: int
    label: int
    steps: int


class Rows(BaseModel):
    rows: list[list[float]]


def _draw(probabilities: Tensor) -> Tensor:
    return torch.rand_like(probabilities).lt_(probabilities)  # faster than torch.bernoulli


class PlainNet:
    def __init__(self, path: str) -> None:
        tensors = safetensors.torch.load_file(path)
        self.ups, self.downs, self.label_weight = [], [], tensors["labels.weight"]
        while (weight := tensors.get((layer := f"layers.{len(self.ups)}.") + "weight")) is not None:
            generative = tensors.get(layer + "generative_weight")
            self.ups.append((weight.T, tensors[layer + "hidden_bias"]))
            self.downs.insert(0, (weight if generative is None else generative.T, tensors[layer + "visible_bias"]))

    @torch.inference_mode()
    def reconstruct(self, rows: Tensor) -> Tensor:
        units = rows / WHITE
        for weight, bias in self.ups + self.downs:
            units = linear(units, weight, bias).sigmoid_()
        return units * WHITE

    @torch.inference_mode()
    def sample(self, labels: Tensor, steps: int) -> Tensor:
        (up, hidden_bias), down = self.ups[-1], self.downs[0]
        biases = hidden_bias + self.label_weight[labels]
        units = torch.full((len(labels), up.shape[1]), 0.5)
        for _ in range(steps):
            units = linear(_draw(torch.addmm(biases, _draw(units), up.T).sigmoid_()), *down).sigmoid_()
        for weight, bias in self.downs[1:]:
            units = linear(_draw(units), weight, bias).sigmoid_()
        return units * WHITE

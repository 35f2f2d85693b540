"""Other libraries' training of one RBM for some epochs, in float32 and at its fastest: nothing is logged or saved.

learnergy and rbms are no dependencies of the project, so each is imported only when it runs.
"""

import logging

import torch
from sklearn.neural_network import BernoulliRBM
from torch import Tensor
from torch.utils.data import TensorDataset

from benchmarks.plain_torch import RATE

logging.disable(logging.INFO)


def scikit_learn(data: Tensor, hidden: int, batch: int, epochs: int) -> None:
    """PCD-1."""
    BernoulliRBM(hidden, learning_rate=RATE, batch_size=batch, n_iter=epochs).fit(data.numpy())


def learnergy(data: Tensor, hidden: int, batch: int, epochs: int) -> None:
    """CD-1: it has no persistent chains."""
    from learnergy.models.bernoulli import RBM

    RBM(data.shape[1], hidden, learning_rate=RATE).fit(TensorDataset(data, data[:, 0]), batch, epochs)


@torch.no_grad()
def rbms(data: Tensor, hidden: int, batch: int, epochs: int) -> None:
    """PCD-1. This is the step of its `train`, which also writes to a file at each one."""
    from rbms.bernoulli_bernoulli.classes import BBRBM
    from rbms.training.pcd import fit_batch_pcd

    model = BBRBM.init_parameters(hidden, data, data.device, data.dtype)
    for parameter in model.parameters():
        parameter.grad = torch.zeros_like(parameter)
    optimiser = torch.optim.SGD(model.parameters(), RATE, maximize=True)
    chains = model.init_chains(batch)
    for _ in range(epochs):
        for members in torch.randperm(len(data)).split(batch):
            optimiser.zero_grad(set_to_none=False)
            chains, _ = fit_batch_pcd((data[members], torch.ones(len(members))), chains, model, 1, 1.0, centered=False)
            optimiser.step()

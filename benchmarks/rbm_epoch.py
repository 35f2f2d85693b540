"""One PCD-1 epoch of an RBM, against scikit-learn on the CPU and against eager torch on a GPU.

python -m benchmarks.rbm_epoch ROWS.npz [--device cuda:0]
"""

import argparse
import statistics
import time
from collections.abc import Callable

import numpy as np
import torch

from hypnic.engine.backend import kernels_for
from hypnic.engine.dbn import DBN
from hypnic.engine.recipe import Recipe, Schedule
from hypnic.engine.rows import Rows
from hypnic.engine.stages import pretraining
from hypnic.engine.training import Training

Epoch = Callable[[], object]

RATE, MOMENTUM, DECAY = 0.1, 0.5, 2e-5  # a job's defaults


def hypnic(rows: np.ndarray, hidden: int, batch: int, device: torch.device, centering: bool = False) -> Epoch:
    """With all that a job does in an epoch: momentum, weight decay, shuffling and the training metrics."""
    rate, momentum, decay, steps = (Schedule({1: value}) for value in (RATE, MOMENTUM, DECAY, 1))
    recipe = Recipe(1000, batch, rate, momentum, decay, steps, persistent=True, centering=centering, seed=0)
    stages = pretraining(DBN.random(rows.shape[1], [hidden], 0, 0, device), kernels_for(device))
    training = Training(stages, recipe, Rows.of(torch.from_numpy(rows).to(device)))

    def epoch() -> None:
        while training.step() is None:
            pass

    return epoch


def scikit_learn(rows: np.ndarray, hidden: int, batch: int, _: torch.device) -> Epoch:
    from sklearn.neural_network import BernoulliRBM

    floats = rows.astype(np.float32)
    return lambda: BernoulliRBM(hidden, learning_rate=RATE, batch_size=batch, n_iter=1, random_state=0).fit(floats)


def eager_torch(rows: np.ndarray, hidden: int, batch: int, device: torch.device) -> Epoch:
    """Plain PCD-1 with momentum and weight decay, and no sync inside the epoch."""
    data = torch.from_numpy(rows).to(device, torch.float32)
    weight = torch.randn(data.shape[1], hidden, device=device) * 0.01
    parameters = weight, visible_bias, hidden_bias = weight, torch.zeros_like(weight[:, 0]), torch.zeros_like(weight[0])
    velocities = [torch.zeros_like(parameter) for parameter in parameters]
    chains = torch.zeros(batch, hidden, device=device)

    def epoch() -> None:
        for members in torch.randperm(len(data), device=device).split(batch):
            v0 = data[members]
            h0 = torch.addmm(hidden_bias, v0, weight).sigmoid_()
            v1 = torch.bernoulli(torch.addmm(visible_bias, chains, weight.T).sigmoid_())
            h1 = torch.addmm(hidden_bias, v1, weight).sigmoid_()
            torch.bernoulli(h1, out=chains)
            slope = torch.addmm(weight, v0.T, h0, beta=-DECAY, alpha=1 / len(v0)).addmm_(v1.T, h1, alpha=-1 / batch)
            slopes = slope, v0.mean(0) - v1.mean(0), h0.mean(0) - h1.mean(0)
            for parameter, velocity, slope in zip(parameters, velocities, slopes, strict=True):
                parameter.add_(velocity.mul_(MOMENTUM).add_(slope, alpha=RATE))
        torch.cuda.synchronize(device)

    return epoch


def seconds(epoch: Epoch) -> float:
    time.sleep(0.5)  # the other side's threads spin for a while after their work
    started = time.perf_counter()
    epoch()
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rows", help="an npz file with one array of values from 0 to 1")
    parser.add_argument("--hidden", type=int, default=500)
    parser.add_argument("--batch", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--device", type=torch.device, default="cpu")
    options = parser.parse_args()
    torch.set_flush_denormal(True)  # as the training process does

    (rows,) = np.load(options.rows).values()
    peer = scikit_learn if options.device.type == "cpu" else eager_torch
    shape = rows, options.hidden, options.batch, options.device
    epochs = {"hypnic": hypnic(*shape), "hypnic, centred": hypnic(*shape, centering=True), peer.__name__: peer(*shape)}
    _warm_up, *rounds = ({name: seconds(epoch) for name, epoch in epochs.items()} for _ in range(1 + options.rounds))

    print(f"{len(rows):,} rows, {rows.shape[1]} x {options.hidden}, batch {options.batch}, on {options.device}")
    for name in epochs:
        ratios = [times[peer.__name__] / times[name] for times in rounds]
        print(
            f"{name:16} {statistics.median(times[name] for times in rounds):.3f} s "
            f"{statistics.median(ratios):5.2f} x ({min(ratios):.2f} to {max(ratios):.2f})"
        )


if __name__ == "__main__":
    main()

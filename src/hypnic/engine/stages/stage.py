"""What a training run needs of each of its stages."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from torch import Tensor

from hypnic.engine.conditioning import draw_missing
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.metrics import Fit
from hypnic.engine.network import Network
from hypnic.engine.noise import Noise
from hypnic.engine.recipe import Recipe
from hypnic.engine.rows import Batch, Rows
from hypnic.engine.units import Pace

MEAN_ROWS = 10_000  # enough to estimate where biases and centres start


class Stage(ABC):
    """It holds no memory of its own until `begin`."""

    def __init__(self, name: str, network: Network, kernels: Kernels) -> None:
        self.name, self.network, self.kernels = name, network, kernels

    @abstractmethod
    def begin(self, rows: Rows, recipe: Recipe) -> None: ...

    @abstractmethod
    def step(self, batch: Batch, pace: Pace, noise: Noise) -> None: ...

    def fill_in(self, batch: Batch, noise: Noise) -> Batch:
        return batch._replace(rows=draw_missing(self.kernels, self.network.layers[0], batch, noise))

    @abstractmethod
    def state(self) -> dict[str, Tensor]:
        """The live tensors, besides `tensors`, that the next step depends on."""

    def tensors(self) -> dict[str, Tensor]:
        """The weights and biases that the stage delivers."""
        return self.network.tensors()

    def work(self, gibbs_steps: int) -> int:
        """The cost of a row, in proportion to its cost at other epochs and stages of the run."""
        return 1

    @abstractmethod
    def measure(self, parts: Sequence[Rows], *, judged: bool) -> list[Fit]:
        """The first rows are training rows. If the epoch is to be judged, each fit must have a loss."""

    @property
    def labelled(self) -> bool:
        return self.network.classes > 0

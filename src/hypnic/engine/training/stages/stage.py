"""What a training run needs of each of its stages."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from torch import Tensor

from hypnic.engine.chains.clusters import Clusters
from hypnic.engine.chains.gaps import draw_missing, draw_missing_labels
from hypnic.engine.evaluation.metrics import Fit
from hypnic.engine.families.classifier import Classifier
from hypnic.engine.families.network import Network
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.noise import Noise
from hypnic.engine.rows import Batch, RowSet
from hypnic.engine.training.recipe import Recipe, StepSettings

MEAN_ROWS = 10_000  # enough to estimate where biases and centres start


class Stage(ABC):
    """One algorithm, applied to one network for some epochs. It holds no memory of its own until `begin`."""

    classifier: Classifier | None = None  # if the stage trains one

    def __init__(self, name: str, network: Network, kernels: Kernels) -> None:
        self.name = name
        self.network = network
        self.kernels = kernels if network.is_bounded else kernels.exact  # rounding needs states in [0, 1]

    @property
    def labelled(self) -> bool:
        """Whether it learns from the rows' labels."""
        return self.network.classes > 0

    @abstractmethod
    def begin(self, rows: RowSet, recipe: Recipe) -> None:
        """Set up the learning rules."""

    @abstractmethod
    def step(self, batch: Batch, settings: StepSettings, noise: Noise) -> None:
        """Learn from a batch that has no gaps."""

    @abstractmethod
    def state(self) -> dict[str, Tensor]:
        """Return the live tensors, besides `tensors`, that the next step depends on."""

    @abstractmethod
    def measure(self, row_sets: Sequence[RowSet], *, with_loss: bool) -> list[Fit]:
        """Return the fit to each set, of which the first has training rows. `with_loss`, each must have a loss."""

    def fill_labels(self, batch: Batch, noise: Noise) -> Batch:
        """Return the batch with its missing labels drawn from the network."""
        return batch._replace(labels=draw_missing_labels(self.kernels, self.network, batch, noise))

    def fill_gaps(self, batch: Batch, noise: Noise) -> Batch:
        """Return the batch with its missing cells drawn from the first layer."""
        return batch._replace(units=draw_missing(self.kernels, self.network.layers[0], batch, noise))

    def tensors(self) -> dict[str, Tensor]:
        """Return the weights and biases that the stage trains."""
        return self.network.tensors()

    def clusters(self, rows: RowSet) -> Clusters | None:
        """Return where the top RBM's chains should now start, or None if the stage does not train one."""
        return None

    def cost(self, gibbs_steps: int) -> int:
        """Return the cost of a row, in proportion to its cost at other epochs and stages of the run."""
        return 1

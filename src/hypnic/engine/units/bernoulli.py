"""Binary units."""

from dataclasses import dataclass

from torch import Tensor
from torch.nn.functional import softplus

from hypnic.engine.units.block import RAREST, Block


@dataclass(frozen=True)
class Bernoulli(Block):
    """Each unit is on with the probability σ(logit). Data may also set one to a grey value between 0 and 1."""

    name = "bernoulli"

    def means(self, logits: Tensor) -> Tensor:
        return logits.sigmoid()

    def draw(self, logits: Tensor, means: Tensor, uniform: Tensor) -> Tensor:
        return (uniform < means).to(means.dtype)

    def log_normaliser(self, logits: Tensor) -> Tensor:
        return softplus(logits).sum(1)

    def logits_for(self, means: Tensor) -> Tensor:
        return means.logit(RAREST)

    def offsets_for(self, logits: Tensor, means: Tensor) -> Tensor:
        return -softplus(logits)

    def are_states(self, values: Tensor) -> bool:
        return not values.frac().any()

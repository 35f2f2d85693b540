"""Every kind of unit, by the name that plans and model files use."""

from hypnic.engine.units.bernoulli import Bernoulli
from hypnic.engine.units.block import Block
from hypnic.engine.units.gaussian import Gaussian
from hypnic.engine.units.softmax import Softmax

KINDS: dict[str, type[Block]] = {kind.name: kind for kind in (Bernoulli, Gaussian, Softmax)}

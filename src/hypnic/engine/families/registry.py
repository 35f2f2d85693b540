"""Every family of network, by the name that plans and model files use."""

from hypnic.engine.families.dbn import DBN
from hypnic.engine.families.helmholtz import Helmholtz
from hypnic.engine.families.network import Network

FAMILIES: dict[str, type[Network]] = {"rbm": DBN, "dbn": DBN, "helmholtz": Helmholtz}

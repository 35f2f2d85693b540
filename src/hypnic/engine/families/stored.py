"""The tensors of a model file, from which each part of a model takes its own."""

from torch import Tensor

from hypnic.errors import InvalidData


class StoredTensors(dict[str, Tensor]):
    """The tensors that no part has taken yet, by name."""

    def take(self, name: str, *shape: int | None) -> Tensor:
        """Remove a tensor and return it as float32, if it has this shape. None stands for any size."""
        tensor = self.check(name, *shape)
        del self[name]
        return tensor.float()

    def check(self, name: str, *shape: int | None) -> Tensor:
        """Return a tensor if it has this shape, and leave it here."""
        if name not in self:
            raise InvalidData(f"The file has no tensor {name}. {self.listing()}")
        tensor = self[name]
        found = f"{name} has the shape {list(tensor.shape)!r:.100}"
        if tensor.ndim != len(shape) or not tensor.numel():
            raise InvalidData(f"{found}, and must be a {'matrix' if len(shape) > 1 else 'vector'} that is not empty.")
        fitting = [wanted or size for size, wanted in zip(tensor.shape, shape, strict=True)]
        if fitting != list(tensor.shape):
            raise InvalidData(
                f"{found}, where {fitting} would fit the others. A weight is [inputs, units]: is one transposed?"
            )
        if not tensor.is_floating_point():
            raise InvalidData(f"{name} must hold floating-point numbers, not {tensor.dtype}.")
        return tensor

    def listing(self) -> str:
        return f"It has {sorted(self)!r:.300}." if self else ""

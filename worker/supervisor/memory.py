"""How much of a device's memory is free, whoever is using it. It needs neither torch nor a CUDA context."""

from collections.abc import Callable

import pynvml

from hypnic import machine
from hypnic.errors import Unavailable
from hypnic.store.queue.scheduling import Memory


def gauge(gpu_uuid: str | None) -> Callable[[], Memory]:
    """Return a function that reads the memory of this GPU, or else of the machine."""
    if gpu_uuid is None:
        return _of_machine
    try:
        pynvml.nvmlInit()
        # By UUID, since CUDA and the driver number the cards differently. A slice of a card has another prefix.
        try:
            card = pynvml.nvmlDeviceGetHandleByUUID(f"GPU-{gpu_uuid}")
        except pynvml.NVMLError:
            card = pynvml.nvmlDeviceGetHandleByUUID(f"MIG-{gpu_uuid}")
        pynvml.nvmlDeviceGetMemoryInfo(card)
    except pynvml.NVMLError as error:
        raise Unavailable(f"The GPU's free memory cannot be read: {error}. Check that `nvidia-smi` shows it.") from None

    def of_card() -> Memory:
        memory = pynvml.nvmlDeviceGetMemoryInfo(card)
        return Memory(memory.free, memory.total)

    return of_card


def _of_machine() -> Memory:
    return Memory(*machine.free_and_total_memory())

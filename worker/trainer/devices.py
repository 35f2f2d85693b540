"""The devices that this machine can train on."""

import platform
import re
from functools import cache
from pathlib import Path

import structlog
import torch

from hypnic.engine.backend import kernels_for

log = structlog.get_logger()


def usable_devices() -> list[str]:
    """List each GPU that torch can use, or else the CPU. This creates no CUDA context."""
    if not torch.cuda.is_available():
        if any(Path("/dev").glob("nvidia[0-9]*")):
            log.warning("this machine has a GPU that torch cannot use", torch=torch.__version__)
        return ["cpu"]
    oldest = min(int(re.sub(r"\D", "", architecture)) for architecture in torch.cuda.get_arch_list())
    devices = []
    for index in range(torch.cuda.device_count()):
        major, minor = torch.cuda.get_device_capability(index)
        if 10 * major + minor >= oldest:
            devices.append(f"cuda:{index}")
        else:
            log.warning("this GPU is too old for torch", gpu=torch.cuda.get_device_name(index), torch=torch.__version__)
    return devices or ["cpu"]


@cache
def device_model(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    found = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    name = found[1] if found else f"{platform.machine()} CPU"
    return f"{name} ({torch.backends.cpu.get_cpu_capability()})"


def platform_of(device: torch.device) -> str:
    """Describe all that a worker must share with this one to resume its jobs bit for bit.

    On a CPU this also compiles the kernels.
    """
    parts = [device_model(device), f"torch {torch.__version__}"]
    if device.type == "cpu":  # trying a GPU's kernels would take a CUDA context, which an idle worker must not hold
        parts += kernels_for(device, "auto").name, f"threads: {torch.get_num_threads()}"
    return ", ".join(parts)


def gpu_uuid(device: torch.device) -> str | None:
    return str(torch.cuda.get_device_properties(device).uuid) if device.type == "cuda" else None

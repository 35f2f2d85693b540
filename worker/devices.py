"""The devices that this machine can train on."""

import platform
import re
from pathlib import Path

import structlog
import torch

log = structlog.get_logger()


def usable_devices() -> list[str]:
    """Each GPU that torch can use, or else the CPU. This creates no CUDA context."""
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


def device_model(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"{platform.machine()} CPU ({torch.backends.cpu.get_cpu_capability()})"

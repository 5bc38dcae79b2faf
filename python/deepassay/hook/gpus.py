"""Which GPUs the script uses, and how much of their memory; jobs share the GPUs by that."""

import os
import sys
from collections.abc import Mapping
from typing import Any

_VISIBLE = "CUDA_VISIBLE_DEVICES"


def _torch_peaks() -> dict[int, int]:
    cuda = sys.modules.get("torch.cuda")
    if cuda is None or not cuda.is_initialized():
        return {}
    return {index: cuda.max_memory_reserved(index) for index in range(cuda.device_count())}


def _tensorflow_peaks() -> dict[int, int]:
    module = sys.modules.get("tensorflow.python.eager.context")
    context = module and module.context_safe()
    # Asking a context that the script never used would start it.
    if context is None or not context._initialized:
        return {}
    config = sys.modules["tensorflow"].config
    peaks = {}
    # A script may hide some GPUs from TensorFlow, which then numbers the others from 0.
    for number, device in enumerate(config.get_visible_devices("GPU")):
        peak = config.experimental.get_memory_info(f"GPU:{number}")["peak"]
        peaks[int(device.name.rpartition(":")[2])] = peak
    return peaks


def _jax_peaks() -> dict[int, int]:
    bridge = sys.modules.get("jax._src.xla_bridge")
    if not getattr(bridge, "_backends", None):
        return {}
    devices = [device for device in sys.modules["jax"].local_devices() if device.platform == "gpu"]
    return {
        device.id: (device.memory_stats() or {}).get("peak_bytes_in_use", 0) for device in devices
    }


def describe(start_environment: Mapping[str, str]) -> dict[str, Any] | None:
    """Returns None if the script has used no GPU. `devices` are numbered among the visible ones."""
    total: dict[int, int] = {}
    for peaks in (_torch_peaks(), _tensorflow_peaks(), _jax_peaks()):
        for index, peak in peaks.items():
            if peak > 0:
                total[index] = total.get(index, 0) + int(peak)
    if not total:
        return None
    visible = os.environ.get(_VISIBLE)
    return {
        "bytes": max(total.values()),
        "devices": sorted(total),
        # This is given if the script chooses its GPUs itself.
        "visible": None if visible == start_environment.get(_VISIBLE) else visible,
    }


def use_assigned(job: Mapping[str, Any]) -> None:
    if job.get("gpu") is not None:
        os.environ[_VISIBLE] = job["gpu"]

"""Times our matrix product beside oneDNN's and LIBXSMM's, at the sizes that our networks have.

Run it in the environment `kernels`. Each library adds the product to its target, on one core, with
all three matrices in the cache. A call from Python costs about a microsecond, which is measured on
a product of single numbers and taken off.

    python bench/kernels.py STEP_TIME

The rivals are the `sgemm` of oneDNN 3.13, and a kernel that LIBXSMM 1.17 compiles for the size. Our
right factor is packed beforehand, as a layer's weights are once a step. One Zen 3 core gives these
GFLOP/s:

    Product                                 Rows x depth x width  oneDNN  LIBXSMM  deepassay
    A Winograd plane of 16 channels         48 x 16 x 16          38      62       80
    A Winograd plane of 64 channels         48 x 64 x 64          87      93       96
    One attention head's scores             48 x 16 x 48          56      80       78
    A 3 x 3 convolution, 32 to 64 channels  192 x 288 x 64        96      96       98
    A pointwise convolution of 48 channels  256 x 48 x 48         88      91       95
    One step of the LSTM                    32 x 64 x 256         80      93       92
    The transformer's feed-forward layer    256 x 64 x 128        92      95       96
    A wide dense layer                      256 x 1024 x 1024     47      42       92

The libraries are at most 3% faster, and neither call reads a convolution's windows in place, so the
engine uses ours.
"""

import argparse
import ctypes
import json
import os
import subprocess
import sys
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

#: Rows, depth and width.
SIZES = {
    "A Winograd plane of 16 channels": (48, 16, 16),
    "A Winograd plane of 64 channels": (48, 64, 64),
    "One attention head's scores": (48, 16, 48),
    "A 3 x 3 convolution from 32 to 64 channels": (192, 288, 64),
    "A pointwise convolution of 48 channels": (256, 48, 48),
    "One step of the LSTM": (32, 64, 256),
    "The transformer's feed-forward layer": (256, 64, 128),
    "A wide dense layer": (256, 1024, 1024),
}
Product = Callable[[Any, Any, Any], Callable[[], object]]


def library(name: str) -> ctypes.CDLL:
    return ctypes.CDLL(str(Path(sys.prefix) / "lib" / f"lib{name}.so"), ctypes.RTLD_GLOBAL)


def address(matrix: Any) -> ctypes.c_void_p:
    return ctypes.c_void_p(matrix.ctypes.data)


def onednn(left: Any, right: Any, target: Any) -> Callable[[], object]:
    function = library("dnnl").dnnl_sgemm
    rows, depth, width = (ctypes.c_int64(count) for count in (*left.shape, right.shape[1]))
    plain, one = ctypes.c_char(b"N"), ctypes.c_float(1)
    factors = address(left), depth, address(right), width
    arguments = (plain, plain, rows, width, depth, one, *factors, one, address(target), width)
    return lambda: function(*arguments)


def libxsmm(left: Any, right: Any, target: Any) -> Callable[[], object]:
    """Its kernel is compiled once for the size. It is column-major, so the factors swap."""
    library("xsmmnoblas")  # This stands in for the BLAS that LIBXSMM would fall back on.
    dispatch = library("xsmm").libxsmm_smmdispatch
    dispatch.restype = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 3)
    (rows, depth), width = left.shape, right.shape[1]
    no_prefetching = ctypes.byref(ctypes.c_int(0))
    kernel = dispatch(width, rows, depth, *[None] * 6, no_prefetching)
    arguments = address(right), address(left), address(target)
    return lambda: kernel(*arguments)


def aligned(rows: int, columns: int) -> Any:
    """Starts on a cache line, as our buffers do."""
    values = np.random.default_rng(0).random(rows * columns + 16, dtype=np.float32)
    return values[-values.ctypes.data % 64 // 4 :][: rows * columns].reshape(rows, columns)


def seconds(product: Product, rows: int, depth: int, width: int) -> float:
    left, right, target = aligned(rows, depth), aligned(depth, width), aligned(rows, width)
    expected = target + left @ right
    call = product(left, right, target)
    call()
    np.testing.assert_allclose(target, expected, rtol=1e-4)
    count = min(20_000, 1 + 10**9 // (rows * depth * width))
    return min(timeit.repeat(call, number=count, repeat=7)) / count


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("program", type=Path, help="the step_time program")
    program = parser.parse_args().program
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    os.environ["OMP_NUM_THREADS"] = "1"
    print("| GFLOP/s | Size | oneDNN | LIBXSMM | deepassay |")
    for name, size in SIZES.items():
        times = [seconds(one, *size) - seconds(one, 1, 1, 1) for one in (onednn, libxsmm)]
        ours = subprocess.check_output([program, "product", json.dumps(size)])
        times.append(json.loads(ours)["product"])
        rates = " | ".join(f"{2e-9 * np.prod(size) / time:.0f}" for time in times)
        print(f"| {name} | {' x '.join(map(str, size))} | {rates} |", flush=True)


if __name__ == "__main__":
    main()

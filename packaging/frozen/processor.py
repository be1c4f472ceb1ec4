"""Has Numba compile for x86-64-v3, as the carried kernels were, on every processor that can run that.

The whole process keeps to one target. Kernels share their routines by name, and code for AVX-512 passes
vectors in other registers than code for AVX2.
"""

import os
import sys

_BASELINE = "x86-64-v3"
# That level's instructions, in LLVM's names. LLVM reports AVX only if the operating system supports it too.
_FEATURES = "avx avx2 bmi bmi2 cx16 f16c fma lzcnt movbe popcnt sahf sse3 sse4.1 sse4.2 ssse3 xsave"


def use_baseline() -> bool:
    """False, with nothing changed, if the processor lacks an instruction or the user has chosen a target."""
    from llvmlite.binding import get_host_cpu_features

    if os.environ.keys() & {"NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES", "NUMBA_ENABLE_AVX"}:
        return False
    try:
        present = get_host_cpu_features()
    except RuntimeError:
        return False
    if not all(map(present.get, _FEATURES.split())):
        return False
    os.environ["NUMBA_CPU_NAME"] = _BASELINE
    os.environ["NUMBA_CPU_FEATURES"] = ",".join(f"+{feature}" for feature in _FEATURES.split())
    return True


def use_baseline_when_numba_loads() -> None:
    """Asking loads LLVM, which the window should not wait for."""

    class Watch:
        @staticmethod
        def find_spec(name: str, *_: object) -> None:
            if name == "numba":
                use_baseline()

    sys.meta_path.insert(0, Watch)

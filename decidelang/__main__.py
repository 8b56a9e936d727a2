"""The `decidelang` program: what suits a process of its own, then the command line."""

import ctypes
import gc
import os
import sys

_M_ARENA_MAX = -8


def start() -> None:
    # The matrices are small, so more threads only slow the start, and slow everything on a busy machine.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # pyarrow's own allocator keeps what it took to read a file.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Looking for cycles among freshly imported modules, as they load and again at exit, is a fifth of a short run.
    gc.set_threshold(200_000)
    # Once it has freed so large a block, glibc reuses the memory of arrays rather than have it mapped anew for each.
    bytes(30_000_000)
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        libc.mallopt(_M_ARENA_MAX, 1)  # What the threads that read a file have freed can then be used again.
    from decidelang.front.cli import main

    status = main()
    gc.freeze()
    sys.exit(status)


if __name__ == "__main__":
    start()

"""Having glibc give freed memory back to the system. Other C libraries are left as they are."""

import ctypes
import platform

__all__ = ["release_memory", "spare_memory"]

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from malloc.h


def spare_memory() -> None:
    """Have glibc use one heap for all threads, and keep the largest arrays out of it, where they leave holes.

    The rest are reused until `release_memory`, since faulting in fresh pages took a third of tuning's time.
    """
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 16 << 20)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 64 << 20)


def release_memory() -> None:
    """glibc keeps the megabytes that tuning a floor or reading a table frees, unless it is asked for them."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)

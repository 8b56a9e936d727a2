"""A long file of yes/no results has few distinct lines, and each needs splitting only once."""

import numpy as np

from decidelang.core.vector import Array

LONGEST = 64
_SLOT_BITS = 16
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_MASKS = np.array([2 ** (8 * size) - 1 for size in range(9)], dtype=np.uint64)


def distinct_lines(block: str) -> tuple[str, Array | None]:
    """The lines with few repeats left, and the position of each line among them; or the block as it is, and None."""
    sample = block[:8000].split("\n")
    if 2 * len(set(sample)) > len(sample):
        return block, None
    data = block.encode(errors="replace") + bytes(LONGEST + 8)
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
    starts = np.append(0, ends[:-1] + 1)
    lengths = ends - starts
    if lengths.max() > LONGEST:
        return block, None
    eight_bytes = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))
    words = [eight_bytes[at:][starts] & _MASKS.take(lengths - at, mode="clip") for at in range(0, lengths.max(), 8)]
    mixed = np.zeros(len(starts), dtype=np.uint64)
    for word in words:
        mixed = (mixed ^ word) * _MIXER
    slots, rows = (mixed >> np.uint64(64 - _SLOT_BITS)).view(np.int64), np.arange(len(starts))
    holders = np.empty(2**_SLOT_BITS, dtype=np.intp)
    holders[slots[::-1]] = rows[::-1]
    twins = holders.take(slots)
    for word in words:
        np.copyto(twins, rows, where=word.take(twins) != word)
    kept = np.flatnonzero(twins == rows)
    rows[kept] = np.arange(len(kept))
    lines = (data[start : end + 1] for start, end in zip(starts[kept].tolist(), ends[kept].tolist()))
    return b"".join(lines).decode(), rows.take(twins)

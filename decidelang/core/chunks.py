"""Working through a large batch a piece at a time."""

_CELLS_A_CHUNK = 1 << 22


def chunks(points: int, cells_a_point: int) -> list[slice]:
    """Slices of a batch that are each small enough to hold in memory."""
    size = max(1, _CELLS_A_CHUNK // max(1, cells_a_point))
    return [slice(start, min(start + size, points)) for start in range(0, points, size)]

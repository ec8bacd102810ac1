"""Code generation for filling, copying and prefetching any number of floats."""

from collections.abc import Iterator

from forecast_cli.networks.fused.ir.matrix import Matrix
from forecast_cli.networks.fused.ir.values import Integer

_CACHE_LINE_FLOATS = 16
_REGISTERS_PER_CHUNK = 4
_MAX_TRANSPOSE_SIDE = 8


def emit_fill(output: Matrix, float_count: int, value: float) -> None:
    """Set the first `float_count` floats of `output` to `value`."""
    for offset, lane_count in _emit_vector_loop(output, float_count):
        output.add_offset(offset).store_value(output.builder.make_constant(value, lane_count))


def emit_copy(
    output: Matrix, source: Matrix, float_count: int, mask: Matrix | None = None, accumulate: bool = False
) -> None:
    """Emit `output = source * mask`, or `+=` with `accumulate`, for `float_count` floats along a row of `source`."""
    for offset, lane_count in _emit_vector_loop(source, float_count):
        vector = source.get_view(0, offset).load_vector(lane_count)
        if mask is not None:
            vector = vector * mask.add_offset(offset).load_vector(lane_count)
        if accumulate:
            vector = vector + output.add_offset(offset).load_vector(lane_count)
        output.add_offset(offset).store_value(vector)


def emit_transpose(output: Matrix, source: Matrix, row_count: int, column_count: int) -> None:
    """Emit `output = source.T`, where `source` has shape (row_count, column_count)."""
    builder = output.builder
    side = min(builder.target.lane_count, _MAX_TRANSPOSE_SIDE)
    for row, height in builder.emit_chunk_loop(row_count, side):
        for column, width in builder.emit_chunk_loop(column_count, side):
            source_region, output_region = source.get_view(row, column), output.get_view(column, row)
            if height == width == side:
                _emit_square_transpose(output_region, source_region, side)
            else:
                for index in builder.emit_loop(0, width):
                    emit_copy(output_region.get_view(index), source_region.transpose().get_view(index), height)


def _emit_square_transpose(output: Matrix, source: Matrix, side: int) -> None:
    """Transpose in registers, by log2(side) rounds of interleaving. `side` must be a power of two."""
    vectors = [source.get_view(row).load_vector(side) for row in range(side)]
    for _ in range(side.bit_length() - 1):
        pairs = zip(vectors[: side // 2], vectors[side // 2 :], strict=True)
        vectors = [half for upper, lower in pairs for half in upper.interleave_lanes(lower)]
    for row, vector in enumerate(vectors):
        output.get_view(row).store_value(vector)


def emit_prefetch(start: Matrix, float_count: int) -> None:
    """Prefetch the first `float_count` floats of `start`."""
    for offset in start.builder.emit_loop(0, float_count, _CACHE_LINE_FLOATS):
        start.add_offset(offset).prefetch_cache_line()


def _emit_vector_loop(row: Matrix, float_count: int) -> Iterator[tuple[Integer, int]]:
    """Yield the offset and lane count of each chunk of a row. A strided row is accessed one float at a time."""
    chunk_size = _REGISTERS_PER_CHUNK * row.builder.target.lane_count if row.column_stride == 1 else 1
    return row.builder.emit_chunk_loop(float_count, chunk_size)

"""Vectors of 64 lanes for numba, which has none. LLVM spreads each over the registers that the processor has.

Lanes are float32 or uint32. Vectors take Python's operators, with each other and with scalars, and `<` gives 1 or 0.
The functions exist only in compiled code: each is a rule for the type of its result, and the instructions to emit.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 64

Vector = Any

FLOAT_LANES = ir.VectorType(ir.FloatType(), LANES)
INT_LANES = ir.VectorType(ir.IntType(32), LANES)


class VectorType(types.Type):
    def __init__(self, lane: types.Type) -> None:
        self.lane = lane
        super().__init__(f"Vector({lane})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        lanes = FLOAT_LANES if vector.lane == types.float32 else INT_LANES
        models.PrimitiveModel.__init__(self, manager, vector, lanes)


FLOATS = VectorType(types.float32)
INTS = VectorType(types.uint32)


def call_llvm(builder: Any, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    signature = ir.FunctionType(result, [each.type for each in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def shuffle(builder: Any, first: ir.Value, second: ir.Value, lanes: range | list[int]) -> ir.Value:
    """Return these lanes of two vectors laid end to end."""
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(lanes))(list(lanes)))


def splat(builder: Any, scalar: ir.Value) -> ir.Value:
    """Return a vector with the scalar in every lane."""
    one = builder.insert_element(ir.VectorType(scalar.type, LANES)(None), scalar, ir.IntType(32)(0))
    return shuffle(builder, one, one, [0] * LANES)


def vector_function(result: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Make a numba function of an emitter, which gets the builder and each argument in LLVM: arrays as structs."""

    def define(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            arguments = [
                context.make_array(kind)(context, builder, value) if isinstance(kind, types.Array) else value
                for kind, value in zip(signature.args[0], cgutils.unpack_tuple(builder, values[0]), strict=True)
            ]
            return emit(builder, *arguments)

        def typed(_: Any, *kinds: Any) -> Any:
            return result(*kinds)(types.StarArgTuple(kinds)), generate

        return intrinsic(typed)

    return define


# Arithmetic


def _binary(function: Callable[..., Any], on_floats: Any = None, on_ints: Any = None) -> None:
    """Teach numba an operator on vectors, either side of which may be a scalar."""

    def typer(left: Any, right: Any) -> VectorType | None:
        return next((each for each in (left, right) if isinstance(each, VectorType)), None)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = signature.return_type
        operands = (
            value if kind == vector else splat(builder, context.cast(builder, value, kind, vector.lane))
            for kind, value in zip(signature.args, values, strict=True)
        )
        return (on_floats if vector == FLOATS else on_ints)(builder, *operands)

    type_callable(function)(lambda _: typer)
    for kinds in (VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType):
        lower_builtin(function, *kinds)(generate)


def _fusable(instruction: Any) -> Any:
    """Return an emitter whose products and sums LLVM may fuse."""
    return lambda builder, left, right: instruction(builder, left, right, flags=["contract"])


def _choice(comparison: str) -> Any:
    """Return an emitter that picks the right operand where it compares so with the left."""
    return lambda builder, left, right: builder.select(builder.fcmp_ordered(comparison, right, left), right, left)


_binary(operator.add, _fusable(ir.IRBuilder.fadd), ir.IRBuilder.add)
_binary(operator.sub, _fusable(ir.IRBuilder.fsub))
_binary(operator.mul, _fusable(ir.IRBuilder.fmul), ir.IRBuilder.mul)
_binary(operator.truediv, ir.IRBuilder.fdiv)
_binary(operator.lt, lambda builder, left, right: builder.uitofp(builder.fcmp_ordered("<", left, right), FLOAT_LANES))
_binary(min, _choice("<"))  # a NaN on the left stays
_binary(max, _choice(">"))
_binary(operator.and_, on_ints=ir.IRBuilder.and_)
_binary(operator.or_, on_ints=ir.IRBuilder.or_)
_binary(operator.xor, on_ints=ir.IRBuilder.xor)
_binary(operator.lshift, on_ints=ir.IRBuilder.shl)
_binary(operator.rshift, on_ints=ir.IRBuilder.lshr)


@vector_function(lambda: FLOATS)
def zeros(_: Any) -> ir.Value:
    return FLOAT_LANES(None)


@vector_function(lambda: INTS)
def lane_numbers(_: Any) -> ir.Value:
    return INT_LANES(list(range(LANES)))


@vector_function(lambda vector: INTS if vector == FLOATS else FLOATS)
def reinterpret(builder: Any, vector: ir.Value) -> ir.Value:
    """Return the same bits as the other type."""
    return builder.bitcast(vector, INT_LANES if vector.type == FLOAT_LANES else FLOAT_LANES)


@vector_function(lambda _: FLOATS)
def to_floats(builder: Any, signed: ir.Value) -> ir.Value:
    return builder.sitofp(signed, FLOAT_LANES)


@vector_function(lambda _: FLOATS)
def magnitude(builder: Any, vector: ir.Value) -> ir.Value:
    return call_llvm(builder, f"llvm.fabs.v{LANES}f32", FLOAT_LANES, vector)


@vector_function(lambda _: FLOATS)
def square_root(builder: Any, vector: ir.Value) -> ir.Value:
    return call_llvm(builder, f"llvm.sqrt.v{LANES}f32", FLOAT_LANES, vector)


@vector_function(lambda _: FLOATS)
def running_sums(builder: Any, vector: ir.Value) -> ir.Value:
    """Return in each lane the sum of all the lanes up to it."""
    distance = 1
    while distance < LANES:
        shifted = shuffle(builder, FLOAT_LANES(None), vector, range(LANES - distance, 2 * LANES - distance))
        vector = builder.fadd(vector, shifted)
        distance *= 2
    return vector


def _as_bits(builder: Any, lanes: ir.Value) -> ir.Value:
    return builder.bitcast(lanes, ir.IntType(LANES))


@vector_function(lambda *_: types.int64)
def count_below(builder: Any, vector: ir.Value, bound: ir.Value) -> ir.Value:
    """Return how many lanes are at or below a float32."""
    return builder.ctpop(_as_bits(builder, builder.fcmp_ordered("<=", vector, splat(builder, bound))))


@vector_function(lambda _: types.uint64)
def non_zero_lanes(builder: Any, vector: ir.Value) -> ir.Value:
    """Return a bit for each lane that is not 0."""
    return _as_bits(builder, builder.fcmp_unordered("!=", vector, FLOAT_LANES(None)))


def _fold(combine: Any) -> Any:
    """Return a function that combines all the lanes, half with half."""

    def emit(builder: Any, vector: ir.Value) -> ir.Value:
        while vector.type.count > 1:
            half = vector.type.count // 2
            low = shuffle(builder, vector, vector, range(half))
            high = shuffle(builder, vector, vector, range(half, 2 * half))
            vector = combine(builder, low, high)
        return builder.extract_element(vector, ir.IntType(32)(0))

    return vector_function(lambda _: types.float32)(emit)


lane_sum = _fold(ir.IRBuilder.fadd)
lane_product = _fold(ir.IRBuilder.fmul)
lane_max = _fold(_choice(">"))


# Memory. The lanes lie along an array's last axis, which must be contiguous, from the given indices on.


def _address(builder: Any, array: Any, indices: tuple[ir.Value, ...]) -> ir.Value:
    *strides, _ = cgutils.unpack_tuple(builder, array.strides)
    address = builder.gep(array.data, indices[-1:])
    for index, stride in zip(indices[:-1], strides, strict=True):
        offset = builder.mul(builder.zext(index, stride.type), stride)
        address = builder.gep(builder.bitcast(address, cgutils.voidptr_t), [offset])
    return builder.bitcast(address, ir.VectorType(array.data.type.pointee, LANES).as_pointer())


def _room(builder: Any, array: Any, start: ir.Value) -> ir.Value:
    """Return how many cells the last axis has from `start` on."""
    return builder.trunc(builder.sub(cgutils.unpack_tuple(builder, array.shape)[-1], start), ir.IntType(32))


def _masked(builder: Any, verb: str, address: ir.Value, room: ir.Value, vector: ir.Value) -> ir.Value:
    """Emit LLVM's load or store of the lanes that there is room for."""
    mask = builder.icmp_signed("<", INT_LANES(list(range(LANES))), splat(builder, room))
    name = f"llvm.masked.{verb}.v{LANES}{vector.type.element.intrinsic_name}.p0"
    alignment = room.type(1)
    if verb == "load":
        return call_llvm(builder, name, vector.type, address, alignment, mask, vector)
    return call_llvm(builder, name, ir.VoidType(), vector, address, alignment, mask)


@vector_function(lambda array, *_: VectorType(array.dtype))
def load(builder: Any, array: Any, *indices: ir.Value) -> ir.Value:
    """Load a vector. The axis must hold all the lanes: nothing checks that."""
    return builder.load(_address(builder, array, indices), align=4)


@vector_function(lambda *_: types.void)
def store(builder: Any, vector: ir.Value, array: Any, *indices: ir.Value) -> None:
    """Store a vector. The axis must hold all the lanes: nothing checks that."""
    builder.store(vector, _address(builder, array, indices), align=4)


def _narrow_store(bits: int, lanes: range) -> Any:
    """Return a function that stores the lowest bits of these lanes, into 16 cells that must exist."""

    def emit(builder: Any, vector: ir.Value, array: Any, *indices: ir.Value) -> None:
        narrow = builder.trunc(shuffle(builder, vector, vector, lanes), ir.VectorType(ir.IntType(bits), len(lanes)))
        builder.store(narrow, builder.bitcast(_address(builder, array, indices), narrow.type.as_pointer()), align=4)

    return vector_function(lambda *_: types.void)(emit)


store_bytes = _narrow_store(8, range(LANES))
store_words = _narrow_store(16, range(LANES // 2))


@vector_function(lambda *_: types.void)
def transpose(builder: Any, source: Any, target: Any) -> None:
    """Write the first 64 × 16 cells of one contiguous array as the 16 × 64 of another."""
    line = ir.VectorType(ir.IntType(32), 16)
    source = builder.bitcast(source.data, line.as_pointer())
    target = builder.bitcast(target.data, line.as_pointer())
    halves = [[lane // 2 + 16 * (lane % 2) + start for lane in range(16)] for start in (0, 8)]
    for square in range(LANES // 16):
        lines = [builder.load(builder.gep(source, [line.element(16 * square + i)]), align=4) for i in range(16)]
        for _ in range(4):  # perfect shuffles
            lines = [shuffle(builder, lines[i], lines[i + 8], half) for i in range(8) for half in halves]
        for i, each in enumerate(lines):
            builder.store(each, builder.gep(target, [line.element(4 * i + square)]), align=4)


@vector_function(lambda *_: FLOATS)
def load_part(builder: Any, array: Any, *indices: ir.Value) -> ir.Value:
    """Load floats or bytes, as floats. Lanes past the end of the axis are 0."""
    address = _address(builder, array, indices)
    room = _room(builder, array, indices[-1])
    vector = cgutils.alloca_once(builder, address.type.pointee)
    with builder.if_else(builder.icmp_signed(">=", room, room.type(LANES)), likely=True) as (whole, part):
        with whole:
            builder.store(builder.load(address, align=1), vector)
        with part:
            builder.store(_masked(builder, "load", address, room, address.type.pointee(None)), vector)
    lanes = builder.load(vector)
    return lanes if lanes.type == FLOAT_LANES else builder.uitofp(lanes, FLOAT_LANES)


@vector_function(lambda *_: types.void)
def store_part(builder: Any, vector: ir.Value, array: Any, *indices: ir.Value) -> None:
    """Store a vector. Lanes past the end of the axis are dropped."""
    address = _address(builder, array, indices)
    room = _room(builder, array, indices[-1])
    with builder.if_else(builder.icmp_signed(">=", room, room.type(LANES)), likely=True) as (whole, part):
        with whole:
            builder.store(vector, address, align=1)
        with part:
            _masked(builder, "store", address, room, vector)


@vector_function(lambda *_: types.void)
def prefetch(builder: Any, array: Any, *indices: ir.Value) -> None:
    """Start to fetch a vector into the second-level cache. A place outside the array is harmless."""
    address = builder.bitcast(_address(builder, array, indices), cgutils.voidptr_t)
    number = ir.IntType(32)
    cell_bytes = 4 if array.data.type.pointee == ir.FloatType() else 1
    for line in range(0, LANES * cell_bytes, 64):
        place = builder.gep(address, [number(line)])
        call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), place, number(0), number(2), number(1))

"""The x86 instructions that multiply small integers, as functions of vectors.

Each takes one *quad*, which is 32 bits of inputs, and a vector with a quad of weights in each lane. It adds to each
lane's sum the dot product of the two quads. A quad holds four bytes or two int16 words. Input bytes are unsigned.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core.registry import cpu_target

from hypnic.engine.kernels.cpu.simd import INT_LANES, INTS, LANES, call_llvm, shuffle, splat, vector_function

# What numba compiles for: this processor, unless NUMBA_CPU_FEATURES names less.
_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")

HAS_VNNI = "+avx512vnni" in _FEATURES or "+avxvnni" in _FEATURES
HAS_AVX2 = "+avx2" in _FEATURES

BINARY_SHIFT = 7  # without VNNI, the byte of an input of 1 is 2⁷

_BITS = 512 if "+avx512bw" in _FEATURES else 256  # of a register
_VPMADDUBSW = "avx512.pmaddubs.w.512" if _BITS == 512 else "avx2.pmadd.ub.sw"
_VPMADDWD = "avx512.pmaddw.d.512" if _BITS == 512 else "avx2.pmadd.wd"

_WORD_LANES = ir.VectorType(ir.IntType(16), 2 * LANES)

_instruction: Callable[[Callable[..., Any]], Any] = vector_function(lambda *_: INTS)


def _by_register(builder: Any, name: str, operand_bits: int, result_bits: int, *vectors: ir.Value) -> ir.Value:
    """Emit an instruction for each register's worth of the vectors, and join the results into one vector."""
    operand_type = ir.VectorType(ir.IntType(operand_bits), _BITS // operand_bits)
    result_type = ir.VectorType(ir.IntType(result_bits), _BITS // result_bits)
    width = _BITS // 32
    pieces = []
    for start in range(0, LANES, width):
        registers = [shuffle(builder, vector, vector, range(start, start + width)) for vector in vectors]
        operands = [builder.bitcast(register, operand_type) for register in registers]
        pieces.append(call_llvm(builder, f"llvm.x86.{name}", result_type, *operands))
    while len(pieces) > 1:
        pairs = zip(pieces[::2], pieces[1::2], strict=True)
        pieces = [shuffle(builder, low, high, range(2 * low.type.count)) for low, high in pairs]
    return builder.bitcast(pieces[0], INT_LANES)


def _words_of(builder: Any, value: int) -> ir.Value:
    """Return a vector with this value in every 16 bits."""
    return builder.bitcast(_WORD_LANES([value] * _WORD_LANES.count), INT_LANES)


# With VNNI, one instruction multiplies and adds to 32-bit sums.


@_instruction
def vnni_dot_bytes(builder: Any, sums: ir.Value, inputs: ir.Value, weights: ir.Value) -> ir.Value:
    return _by_register(builder, f"avx512.vpdpbusd.{_BITS}", 32, 32, sums, splat(builder, inputs), weights)


@_instruction
def vnni_dot_words(builder: Any, sums: ir.Value, inputs: ir.Value, weights: ir.Value) -> ir.Value:
    return _by_register(builder, f"avx512.vpdpwssd.{_BITS}", 32, 32, sums, splat(builder, inputs), weights)


# With AVX2, `vpmaddubsw` adds two products of bytes into 16 bits, and `vpmaddwd` two products of words into 32.


@_instruction
def avx2_dot_bytes(builder: Any, sums: ir.Value, inputs: ir.Value, weights: ir.Value) -> ir.Value:
    """The sum of two neighbouring products must fit an int16, or it saturates."""
    pairs = _by_register(builder, _VPMADDUBSW, 8, 16, splat(builder, inputs), weights)
    return builder.add(sums, _by_register(builder, _VPMADDWD, 16, 32, pairs, _words_of(builder, 1)))


@_instruction
def avx2_dot_words(builder: Any, sums: ir.Value, inputs: ir.Value, weights: ir.Value) -> ir.Value:
    return builder.add(sums, _by_register(builder, _VPMADDWD, 16, 32, splat(builder, inputs), weights))


@_instruction
def avx2_dot_binary(builder: Any, half_sums: ir.Value, inputs: ir.Value, weights: ir.Value) -> ir.Value:
    """Take input bytes of 0 or 2⁷ as 0 or 1. Each lane keeps two int16 sums, which saves a multiplication."""
    words = builder.bitcast(splat(builder, inputs), _WORD_LANES)
    bits = builder.lshr(words, _WORD_LANES([BINARY_SHIFT] * _WORD_LANES.count))
    pairs = _by_register(builder, _VPMADDUBSW, 8, 16, builder.bitcast(bits, INT_LANES), weights)
    total = builder.add(builder.bitcast(half_sums, _WORD_LANES), builder.bitcast(pairs, _WORD_LANES))
    return builder.bitcast(total, INT_LANES)


@_instruction
def avx2_widen(builder: Any, half_sums: ir.Value) -> ir.Value:
    """Turn the sums of `avx2_dot_binary` into those that `avx2_dot_bytes` gives for the same inputs."""
    return _by_register(builder, _VPMADDWD, 16, 32, half_sums, _words_of(builder, 2**BINARY_SHIFT))

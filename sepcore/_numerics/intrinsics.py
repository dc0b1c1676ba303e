"""A SIMD vector of 16 float32 lanes for kernels, with +, −, ×, ÷ and the operations below.

Explicit vectors stay in registers across loops, which the auto-vectoriser does not manage. LLVM splits
them to fit any processor. Nothing here checks bounds: pad arrays with `simd.padded`.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from sepcore._numerics.simd import LANES

# Callers leave out the first argument, the typing context, which numba's own annotations do not know.
intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic

_IR = ir.VectorType(ir.FloatType(), LANES)
_INDICES = ir.VectorType(ir.IntType(32), LANES)


class VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


_VECTOR = VectorType()


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _IR)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind, index_kind = signature.args[:2]
    array = context.make_array(kind)(context, builder, arguments[0])
    if isinstance(index_kind, types.BaseTuple):
        parts = zip(cgutils.unpack_tuple(builder, arguments[1]), cast(Any, index_kind), strict=True)
        indices = [context.cast(builder, value, own, types.intp) for value, own in parts]
    else:
        indices = [context.cast(builder, arguments[1], index_kind, types.intp)]
    return builder.bitcast(cgutils.get_item_pointer(context, builder, kind, array, indices), _IR.as_pointer())


def _holds_vectors(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float32 and array.layout == "C"


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Read the 16 values that start at array[index], along the last axis."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4, typ=_IR)

    return (_VECTOR(array, index), generate) if _holds_vectors(array) else None


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector to the 16 values that start at array[index]."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)
        return context.get_dummy_value()

    return (types.none(array, index, _VECTOR), generate) if _holds_vectors(array) else None


def _broadcast(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _VECTOR:
        return value
    empty = ir.Constant(_IR, ir.Undefined)
    first = builder.insert_element(
        empty, context.cast(builder, value, kind, types.float32), ir.IntType(32)(0)
    )
    return builder.shuffle_vector(first, empty, ir.Constant(_INDICES, None))


def _lanewise(emit: Callable[..., Any], result: Any = _VECTOR) -> Callable[..., Any]:
    """Type an operation on vectors, in which a number stands for 16 copies of itself."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = zip(arguments, signature.args, strict=True)
        return emit(builder, *(_broadcast(context, builder, value, kind) for value, kind in operands))

    return lambda *kinds: (result(*kinds), generate)


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    kind = ir.FunctionType(_IR, [_IR] * len(vectors))
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v16f32"), vectors)


def _select_less(builder: Any, left: Any, right: Any, if_less: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), if_less, otherwise)


def _reduce(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    for shift in (8, 4, 2, 1):
        swapped = ir.Constant(_INDICES, [lane ^ shift for lane in range(LANES)])
        vector = combine(vector, builder.shuffle_vector(vector, vector, swapped))
    return builder.extract_element(vector, ir.IntType(32)(0))


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """Copy a number into every lane."""
    return _lanewise(lambda builder, a: a)(value)


@intrinsic
def sqrt(_: Any, vector: Any) -> Any:
    return _lanewise(lambda builder, a: _call(builder, "sqrt", a))(vector)


@intrinsic
def inverse_sqrt(_: Any, vector: Any) -> Any:
    """Compute 1/√x for x > 0 to about 2 units in the last place, several times faster than dividing."""

    def emit(builder: Any, a: Any) -> Any:
        root = _call(builder, "sqrt", a)
        root.fastmath.add("fast")
        return builder.fdiv(ir.Constant(_IR, [1.0] * LANES), root, flags=["fast"])

    return _lanewise(emit)(vector)


@intrinsic
def log(_: Any, vector: Any) -> Any:
    """Compute ln x for normal x > 0. With x = m·2ⁿ and m near 1, ln m = 2·artanh((m − 1)/(m + 1))."""

    def emit(builder: Any, a: Any) -> Any:
        def real(value: float) -> Any:
            return ir.Constant(_IR, [value] * LANES)

        def integer(value: int) -> Any:
            return ir.Constant(_INDICES, [value] * LANES)

        bits = builder.bitcast(a, _INDICES)
        n = builder.ashr(builder.sub(bits, integer(0x3F3504F3)), integer(23))  # the bits of √½
        m = builder.bitcast(builder.sub(bits, builder.shl(n, integer(23))), _IR)
        t = builder.fdiv(builder.fsub(m, real(1.0)), builder.fadd(m, real(1.0)))
        square, series = builder.fmul(t, t), real(2 / 7)
        for coefficient in (2 / 5, 2 / 3, 2.0):
            series = _call(builder, "fmuladd", series, square, real(coefficient))
        octaves = builder.fmul(builder.sitofp(n, _IR), real(float(np.log(2))))
        return _call(builder, "fmuladd", series, t, octaves)

    return _lanewise(emit)(vector)


@intrinsic
def where_less(_: Any, left: Any, right: Any, if_less: Any, otherwise: Any) -> Any:
    """Select lane by lane, as `np.where(left < right, if_less, otherwise)` does."""
    return _lanewise(_select_less)(left, right, if_less, otherwise)


@intrinsic
def less_bits(_: Any, left: Any, right: Any) -> Any:
    """Return an integer with bit k set if lane k of `left` is less than that of `right`."""

    def emit(builder: Any, a: Any, b: Any) -> Any:
        return builder.zext(
            builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(LANES)), ir.IntType(64)
        )

    return _lanewise(emit, types.int64)(left, right)


@intrinsic
def minimum(_: Any, left: Any, right: Any) -> Any:
    return _lanewise(lambda builder, a, b: _select_less(builder, a, b, a, b))(left, right)


@intrinsic
def maximum(_: Any, left: Any, right: Any) -> Any:
    return _lanewise(lambda builder, a, b: _select_less(builder, b, a, a, b))(left, right)


@intrinsic
def reduce_min(_: Any, vector: Any) -> Any:
    """Return the minimum over the lanes."""
    return _lanewise(
        lambda builder, v: _reduce(builder, v, lambda a, b: _select_less(builder, a, b, a, b)), types.float32
    )(vector)


@intrinsic
def reduce_sum(_: Any, vector: Any) -> Any:
    """Return the sum over the lanes."""
    return _lanewise(lambda builder, v: _reduce(builder, v, builder.fadd), types.float32)(vector)


def _define_operators(instruction: str, *operators: Any) -> None:
    """Lower operators directly to an LLVM instruction; overloads would take seconds to compile."""
    generate = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))()[1]
    for each in operators:
        type_callable(each)(lambda _: lambda left, right: _VECTOR if _VECTOR in (left, right) else None)
        for kinds in ((VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType)):
            lower_builtin(each, *kinds)(generate)


_define_operators("fadd", operator.add, operator.iadd)
_define_operators("fsub", operator.sub, operator.isub)
_define_operators("fmul", operator.mul, operator.imul)
_define_operators("fdiv", operator.truediv, operator.itruediv)

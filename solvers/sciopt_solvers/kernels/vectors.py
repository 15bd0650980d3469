"""Short float32 vectors that stay in registers, for loops that Numba would not vectorise well.

LLVM lowers them to whatever the processor has. Loads and stores are not bounds-checked.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from sciopt_solvers.kernels.jit import LANES

intrinsic: Callable[[Any], Any] = extending.intrinsic


class Vector(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Vector{width}")


@extending.register_model(Vector)
class _VectorModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(ir.FloatType(), vector.width))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, vector: Vector) -> Any:
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, arguments[0])
    if isinstance(index_type, types.BaseTuple):
        pairs = list(
            zip(cgutils.unpack_tuple(builder, arguments[1]), signature.args[1], strict=True)
        )
    else:
        pairs = [(arguments[1], index_type)]
    index = [context.cast(builder, value, kind, types.intp) for value, kind in pairs]
    element = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(element, context.get_value_type(vector).as_pointer())


def _load(vector: Vector, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, vector)
        return builder.load(address, align=4, typ=context.get_value_type(vector))

    return (vector(array, index), generate) if array.dtype == types.float32 else None


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """The `LANES` floats from array[index] on."""
    return _load(Vector(LANES), array, index)


@intrinsic
def load_half(typing: Any, array: Any, index: Any) -> Any:
    """Half as many."""
    return _load(Vector(LANES // 2), array, index)


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(
            arguments[2], _address(context, builder, signature, arguments, vector), align=4
        )

    return types.void(array, index, vector), generate


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """`LANES` copies of a number."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        empty = ir.Constant(context.get_value_type(signature.return_type), None)
        first = builder.insert_element(empty, arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(
            first, empty, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
        )

    return Vector(LANES)(types.float32), generate


def _define(function: Any, instruction: str) -> None:
    @extending.type_callable(function)
    def type_of(context: Any) -> Any:
        return lambda left, right: left if isinstance(left, Vector) and left == right else None

    @extending.lower_builtin(function, Vector, Vector)
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments, flags=["fast"])


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")

"""The vector type, its arithmetic, and the emitter that every intrinsic uses."""

import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import config, types
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    register_model,
    type_callable,
)

from .. import numba_internals as internals

Vector: TypeAlias = Any

# The features of the CPU that numba compiles for.
FEATURES = {
    name[1:] for name in internals.cpu_features().split(",") if name.startswith("+")
}
# The values in one row of a vector, which fill one register.
LANES = 16 if "avx512f" in FEATURES else 8

FLOAT, INT, LONG = ir.FloatType(), ir.IntType(32), ir.IntType(64)
ROW, INT_ROW = ir.VectorType(FLOAT, LANES), ir.VectorType(INT, LANES)


class VectorType(types.Type):
    def __init__(self, rows: int):
        self.rows = rows
        super().__init__(f"Vector({rows})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType):
        super().__init__(manager, vector, ir.ArrayType(ROW, vector.rows))


class Emitter:
    """Writes the instructions of one intrinsic."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any):
        self.context, self.ir = context, builder
        self.types, self.values = signature.args, values

    def integer(self, position: int) -> Any:
        value, kind = self.values[position], self.types[position]
        return self.context.cast(self.ir, value, kind, types.int64)

    def rows(self, position: int, count: int = 1) -> list[Any]:
        """The rows of an argument, repeated to `count` if it has only one."""
        value, kind = self.values[position], self.types[position]
        if isinstance(kind, VectorType):
            rows = internals.unpack_tuple(self.ir, value, kind.rows)
        else:
            rows = [self.splat(self.context.cast(self.ir, value, kind, types.float32))]
        return rows * count if len(rows) == 1 else rows

    def array(self, position: int) -> Any:
        return self.context.make_array(self.types[position])(
            self.context, self.ir, self.values[position]
        )

    def _address(self, array: Any, offset: Any, kind: Any, items: int) -> Any:
        if config.BOUNDSCHECK:
            for end in (offset, self.ir.add(offset, LONG(items - 1))):
                internals.do_boundscheck(self.context, self.ir, end, array.nitems)
        return self.ir.bitcast(self.ir.gep(array.data, [offset]), kind.as_pointer())

    def read(self, array: Any, offset: Any, kind: Any, items: int = 1) -> Any:
        """Read `items` items from a flat offset, as one `kind`."""
        return self.ir.load(self._address(array, offset, kind, items), align=4)

    def write(self, array: Any, offset: Any, value: Any) -> None:
        """Write a vector of the array's items at a flat offset."""
        address = self._address(array, offset, value.type, value.type.count)
        self.ir.store(value, address, align=4)

    def pick(self, first: Any, second: Any, lanes: Iterable[int]) -> Any:
        """These lanes of the two vectors laid end to end."""
        numbers = list(lanes)
        mask = ir.VectorType(INT, len(numbers))(numbers)
        return self.ir.shuffle_vector(first, second, mask)

    def row_offset(self, array: Any, row: Any, column: int) -> Any:
        width = self.ir.extract_value(array.shape, 1)
        return self.ir.add(self.ir.mul(row, width), LONG(column))

    def assemble(self, scalars: list[Any]) -> Any:
        row = ir.VectorType(scalars[0].type, len(scalars))(ir.Undefined)
        for lane, scalar in enumerate(scalars):
            row = self.ir.insert_element(row, scalar, INT(lane))
        return row

    def splat(self, scalar: Any, lanes: int = LANES) -> Any:
        single = self.assemble([scalar])
        return self.pick(single, single, [0] * lanes)

    def pack(self, rows: list[Any]) -> Any:
        return internals.pack_array(self.ir, rows)

    def spill(self, value: Any, kind: Any) -> Any:
        """The address of a copy of `value` on the stack, as items of this kind."""
        copy = internals.alloca_once_value(self.ir, value)
        return self.ir.bitcast(copy, kind.as_pointer())

    def call(self, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        function = internals.get_or_insert_function(self.ir.module, kind, name)
        return self.ir.call(function, arguments, **options)


def lowering(emit: Callable[[Emitter], Any]) -> Callable[..., Any]:
    """Adapt `emit`, which returns a value, a list of rows or nothing, to numba."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = emit(Emitter(context, builder, signature, values))
        if isinstance(result, list):
            return internals.pack_array(builder, result)
        return context.get_dummy_value() if result is None else result

    return lower


def _define_operator(function: Any, instruction: str) -> None:
    @type_callable(function)
    def _(context: Any) -> Any:
        def typer(left, right):  # type: ignore[no-untyped-def]
            rows = [x.rows for x in (left, right) if isinstance(x, VectorType)]
            return VectorType(max(rows)) if rows else None

        return typer

    def emit(code: Emitter) -> Any:
        count = max(getattr(kind, "rows", 1) for kind in code.types)
        pairs = zip(code.rows(0, count), code.rows(1, count), strict=True)
        apply = getattr(code.ir, instruction)
        return [apply(left, right, flags=["contract"]) for left, right in pairs]

    lower_builtin(function, VectorType, VectorType)(lowering(emit))
    lower_builtin(function, VectorType, types.Number)(lowering(emit))
    lower_builtin(function, types.Number, VectorType)(lowering(emit))


_define_operator(operator.add, "fadd")
_define_operator(operator.iadd, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


@intrinsic
def zeros(typer: Any, rows: Any) -> Any:
    """A vector of zeros, with a row for each item of the tuple `rows`."""
    emit = lowering(lambda code: [ROW([0.0] * LANES)] * len(rows))
    return VectorType(len(rows))(rows), emit

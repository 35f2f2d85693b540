"""Recording a step once, and replaying it on the same tensors, as a CUDA graph does on a GPU."""

from collections.abc import Callable, Hashable
from contextvars import ContextVar
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from hypnic.engine.kernels.cpu.loop import INTEGERS, MATRIX, Arguments, Call, loop, parts_for, share_of
from hypnic.engine.kernels.cpu.program import Program
from hypnic.engine.kernels.cpu.simd import LANES, load_part, store_part

aten = torch.ops.aten

Action = Callable[[], object]

_ALLOCATORS = {aten.empty.memory_format, aten.empty_like.default, aten.new_empty.default}


class Direct:
    """Runs calls and actions at once, and records nothing."""

    def play(self, *calls: Call) -> None:
        self.do(Program(*calls))

    def do(self, action: Action) -> None:
        action()

    def scratch(self, name: str, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        """Return memory for use within one operation."""
        return torch.empty(shape, dtype=dtype)


class Tape(Direct, TorchDispatchMode):
    """Runs calls and actions, and records them. Inside its `with` block it records every torch operation too."""

    def __init__(self) -> None:
        TorchDispatchMode.__init__(self)
        self._actions: list[Action] = []
        self._scratch: dict[Hashable, Tensor] = {}
        self._inside_action = False

    def replay(self) -> None:
        for action in self._actions:
            action()

    def do(self, action: Action) -> None:
        self._inside_action = True
        action()
        self._inside_action = False
        self._keep(action)

    def scratch(self, name: str, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        # Shared, so that a long Gibbs chain needs no more memory than a short one.
        return self._scratch.setdefault((name, shape, dtype), super().scratch(name, *shape, dtype=dtype))

    def __torch_dispatch__(self, operation: Any, _: Any, arguments: Any = (), options: Any = None) -> Any:
        call = partial(operation, *arguments, **options or {})
        result = call()
        if self._inside_action or operation.is_view or operation in _ALLOCATORS:
            return result
        if not isinstance(result, Tensor):
            raise TypeError(f"A step cannot be replayed if it uses {operation}.")
        if operation._schema.is_mutable:
            self._keep(_compiled(operation, *arguments) or call)
        else:
            self._keep(lambda: result.copy_(call()))
        return result

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or torch would spend a second on loading its compiler, to tell it to keep out

    def _keep(self, action: Action) -> None:
        """Record an action. Neighbouring programs are joined, so that no Python runs between them."""
        last = self._actions[-1] if self._actions else None
        if isinstance(action, Program) and isinstance(last, Program):
            self._actions[-1] = Program(*last.calls, *action.calls)
        else:
            self._actions.append(action)


# Where all CPU kernels of this thread send their work. A step may use several, such as rounding ones and exact ones.
current_tape: ContextVar[Direct] = ContextVar("current_tape", default=Direct())  # noqa: B039 (it has no state)


def recorded(step: Callable[[], None]) -> Callable[[], None]:
    """Return a function that runs the step at its first call, records it at its second, and then replays it."""
    tape: Tape | None = None
    has_run = False

    def run() -> None:
        nonlocal tape, has_run
        if tape:
            tape.replay()
        elif has_run:
            tape = _record(step)
        else:
            step()  # not recorded, since it makes what later steps only use
            has_run = True

    return run


def _record(step: Callable[[], None]) -> Tape:
    tape = Tape()
    token = current_tape.set(tape)
    try:
        with tape:
            step()
    finally:
        current_tape.reset(token)
    return tape


def _compiled(operation: Any, target: Any, source: Any = None, *_: Any) -> Program | None:
    """Return a compiled loop for a copy of rows or the move of a counter.

    Every step makes both, and doing so in torch would cost a small net half of its time.
    """
    if operation is aten.copy_.default and source.shape == target.shape and _are_rows(source) and _are_rows(target):
        return Program(_copy(parts_for(target.numel()), target, source))
    if operation is aten.add_.Tensor and isinstance(source, int) and _is_counter(target):
        return Program(_add(1, target, torch.tensor([source])))
    return None


def _are_rows(tensor: Tensor) -> bool:
    return tensor.dtype == torch.float32 and tensor.stride()[1:] == (1,)


def _is_counter(tensor: Tensor) -> bool:
    return tensor.dtype == torch.int64 and tensor.ndim == 1


@loop(MATRIX, MATRIX)
def _copy(part: int, parts: int, arguments: Arguments) -> None:
    target, source = arguments[0]
    for row in share_of(len(target), part, parts):
        for start in range(0, target.shape[1], LANES):
            store_part(load_part(source, row, start), target, row, start)


@loop(INTEGERS, INTEGERS)
def _add(part: int, parts: int, arguments: Arguments) -> None:
    target, source = arguments[0]
    for row in range(len(target)):
        target[row] += source[0]

"""Stages of compiled work, and the board: the work queue that the threads share.

A stage is a kernel with its arguments. A list of stages is posted on the board, and
runs to its end without Python: each thread takes the next chunk, and the one that
finishes a stage opens the next.
"""

import ctypes
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .jit import inline, kernel
from .simd import claim, exchange, fetch_and_add, reread, rest
from .simd.calls import RECORD_WORDS, call_at, run_chunk
from .types import Integers

# The cells of the board. Those that are written often are 128 bytes apart, so that
# writing one doesn't take the others out of the readers' caches. Chunks are numbered
# through all stages, and the first three cells count them.
_TAKEN, _FINISHED, _OPENED = 0, 16, 32
_FIRST_OF_STAGE, _CURSOR = 33, 34
IS_RUNNING, IS_ABANDONED, HAS_FAILED, WAKEUPS, BUSY_HELPERS = range(48, 53)
# From here on each stage has its record's address and its number of chunks.
_PROGRAM = 64
# The most stages on a board. A longer list is posted in parts.
MOST_STAGES = 512

# An idle thread polls for work this many times, for some microseconds. After that it
# yields its core between polls, which costs a system call.
_SPIN_POLLS = 100
# After this many polls, which take a millisecond or two, it goes to sleep.
_MOST_POLLS = 3000

# The chunks between two readings of the clock, which says when to look for Ctrl-C.
_CHUNKS_PER_READING = 8


def _address_of(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


if sys.platform == "win32":
    _kernel32 = ctypes.windll.kernel32
    _functions, _TICKS = (_kernel32.SwitchToThread, _kernel32.GetTickCount), 1000
else:
    _libc = ctypes.CDLL(None)
    _functions, _TICKS = (_libc.sched_yield, _libc.clock), 1_000_000
_YIELD_CORE, _CLOCK = map(_address_of, _functions)


def chunk_count(size: int, chunk: int) -> int:
    return -(-size // chunk)


class Stage:
    """`kernel(*arguments, chunk)` for each chunk of `range(size)`.

    The kernel returns nothing, and begins with `span_of(chunk)`. A stage may run any
    number of times: it holds the arrays themselves, and copies of all numbers.
    """

    def __init__(
        self, kernel: Callable[..., None], size: int, chunk: int, *arguments: Any
    ):
        self.kernel, self._arguments = kernel, arguments
        self.record = np.zeros(RECORD_WORDS, np.int64)
        self.record[1:3] = size, chunk
        self.address, self.chunks = self.record.ctypes.data, chunk_count(size, chunk)
        kernel(*arguments, (0, 0, 0, 0, self.address))
        assert self.record[0], "The kernel of a stage must begin with span_of."


def new_board(stages: int = MOST_STAGES) -> Integers:
    return np.zeros(_PROGRAM + 2 * stages + 2, np.int64)


def post(board: Integers, stages: Sequence[Stage]) -> None:
    """Write the stages to an idle board. `serve` starts them, as worker 0."""
    words = [word for s in stages if s.chunks for word in (s.address, s.chunks)]
    board[_PROGRAM : _PROGRAM + len(words) + 2] = [*words, 0, 0]
    board[_CURSOR] = _PROGRAM - 2
    board[IS_RUNNING : HAS_FAILED + 1] = 1, 0, 0


@inline
def _open_next_stage(board: Integers) -> None:
    cursor, opened = board[_CURSOR] + 2, board[_OPENED]
    board[_CURSOR], board[_FIRST_OF_STAGE] = cursor, opened
    if board[cursor + 1]:
        exchange(board, _OPENED, opened + board[cursor + 1])
    else:
        exchange(board, IS_RUNNING, 0)


@kernel
def _serve(
    board: Integers,
    worker: int,
    cell: int,
    value: int,
    ticks: int,
    yield_core: int,
    clock: int,
) -> bool:
    if worker == 0 and board[_CURSOR] == _PROGRAM - 2:
        _open_next_stage(board)
    polls, chunks, began = 0, 0, call_at(clock) if ticks else 0
    while reread(board, cell) == value:
        # Only Python can wake a helper, so none gives up while stages are left.
        if polls >= _MOST_POLLS and (worker == 0 or not reread(board, IS_RUNNING)):
            return False
        ticket = reread(board, _TAKEN)
        if ticket >= reread(board, _OPENED):
            polls += 1
            rest()
            if polls > _SPIN_POLLS:
                call_at(yield_core)
        elif claim(board, _TAKEN, ticket):
            # The stage can't end before this chunk has, so its cells stand still.
            record, number = board[board[_CURSOR]], ticket - board[_FIRST_OF_STAGE]
            last, is_wanted = board[_OPENED] - 1, not reread(board, IS_ABANDONED)
            if is_wanted and not run_chunk(record, number, worker):
                board[HAS_FAILED] = board[IS_ABANDONED] = 1
            if fetch_and_add(board, _FINISHED, 1) == last:
                _open_next_stage(board)
            polls, chunks = 0, chunks + 1
            is_timed = ticks > 0 and chunks % _CHUNKS_PER_READING == 0
            # The clock wraps round, which the unsigned difference allows for.
            if is_timed and np.uint32(call_at(clock) - began) > ticks:
                return False
    return True


def serve(
    board: Integers, worker: int, cell: int, value: int, seconds: float = 0.0
) -> bool:
    """Run chunks without the GIL, and return True once `board[cell]` isn't `value`.

    Return False sooner when there has been no chunk for a while, or after so many
    `seconds`. Outside Windows, those are of the processor time of the whole process.
    """
    return _serve(
        board, worker, cell, value, int(seconds * _TICKS), _YIELD_CORE, _CLOCK
    )

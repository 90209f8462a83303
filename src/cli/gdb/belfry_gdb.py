"""gdb commands that show the lanes of Belfry's CPU executor, in a live process or a core file.

A lane that is not running is no thread: its registers lie on its own stack. `belfry lane` shows it
by telling gdb's unwinder that the selected thread's innermost frame was called by that lane.
Nothing in the process is changed or called. hal/gpu/cpu/debugger_layout.cpp gives the offsets.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import cast

import gdb
import gdb.unwinder

WORD = 8
# As belfry_jump leaves them on a stack, the lowest first.
SAVED_REGISTERS = ("r15", "r14", "r13", "r12", "rbx", "rbp", "rip")
RUNNABLE = "running or spinning"
UNSTARTED = "not yet started"
STATES = {
    "masked": "waiting in a wave operation",
    "converging": "waiting in a wave operation",
    "at_block": "waiting at a block barrier",
    "at_named": "waiting at a named barrier",
    "at_grid": "waiting at a grid barrier",
}
OWN_FILE = re.compile(r"/belfry-source/|/include/(belfry|hip|nvshmem|rocshmem|c\+\+)/")
OWN_FUNCTION = re.compile(r"(belfry|belfry_cpu|rocshmem|std)::|belfry_jump|__wrap___sanitizer_")
MOST_GROUPS = 24
MOST_RUNS = 6
MOST_FRAMES = 64


def read(address: int, size: int) -> bytes:
    return bytes(gdb.selected_inferior().read_memory(address, size))


def word_in(data: bytes, offset: int) -> int:
    return int(struct.unpack_from("<Q", data, offset)[0])


def word_at(address: int) -> int:
    return word_in(read(address, WORD), 0)


def address_of(symbol: str) -> int:
    try:
        return int(gdb.parse_and_eval(f"(unsigned long) &'{symbol}'"))
    except gdb.error as error:
        raise gdb.GdbError("Belfry's library is not loaded, or has been stripped.") from error


def read_layout() -> dict[str, int]:
    layout = {}
    entry = address_of("belfry_debugger_layout")
    text = gdb.lookup_type("char").pointer()
    while (name := word_at(entry)) != 0:
        layout[gdb.Value(name).cast(text).string()] = word_at(entry + WORD)
        entry += 2 * WORD
    return layout


def linked_list(first: int, offset_of_next: int) -> list[int]:
    """Oldest first."""
    nodes = []
    while first != 0:
        nodes.append(first)
        first = word_at(first + offset_of_next)
    return nodes[::-1]


@dataclass(frozen=True)
class Lane:
    block: int
    thread: int
    state: str
    context: int = 0  # Where its registers are, unless it is running.
    bottom: int = 0
    top: int = 0


class Kernel:
    def __init__(self, address: int, layout: dict[str, int]) -> None:
        self.layout = layout
        self.blocks_in_grid = word_at(address + layout["Residents.blocks_in_grid"])
        self.threads_in_block = word_at(address + layout["Residents.threads_in_block"])
        self.blocks_started = word_at(address + layout["Residents.blocks_started"])
        first = word_at(address + layout["Residents.first"])
        self.blocks = {
            word_at(block + layout["Block.index"]): block
            for block in linked_list(first, layout["Block.next_resident"])
        }

    def lanes(self, block: int) -> Iterator[Lane]:
        """Those that have not exited."""
        at = self.layout
        # A vector starts with the address of its elements.
        first = word_at(self.blocks[block] + at["Block.lanes"])
        lanes = read(first, self.threads_in_block * at["Lane"])
        waves: dict[int, bytes] = {}
        for thread in range(self.threads_in_block):
            lane = thread * at["Lane"]
            address = word_in(lanes, lane + at["Lane.wave"])
            if address not in waves:
                waves[address] = read(address, at["Wave"])
            wave = waves[address]
            bit = word_in(lanes, lane + at["Lane.bit"])
            if word_in(wave, at["Wave.live"]) & bit == 0:
                continue
            if (address := word_in(lanes, lane + at["Lane.fiber"])) == 0:
                yield Lane(block, thread, UNSTARTED)
                continue
            sets = (name for name in STATES if word_in(wave, at[f"Wave.{name}"]) & bit != 0)
            state = STATES.get(next(sets, ""), RUNNABLE)
            fiber = read(address, at["Fiber"])
            bottom = word_in(fiber, at["Fiber.bottom"])
            top = bottom + word_in(fiber, at["Fiber.size"])
            yield Lane(block, thread, state, word_in(fiber, at["Fiber.context"]), bottom, top)


def running_kernels() -> list[Kernel]:
    if gdb.selected_inferior().pid == 0:
        raise gdb.GdbError("The program is not being run, and there is no core file.")
    if "x86-64" not in gdb.selected_inferior().architecture().name():
        raise gdb.GdbError("Lanes can be shown only on x86-64.")
    layout = read_layout()
    first = word_at(address_of("belfry_running_kernels"))
    kernels = [Kernel(kernel, layout) for kernel in linked_list(first, layout["Residents.next"])]
    if not kernels:
        raise gdb.GdbError("No kernel is running.")
    return kernels


@dataclass(frozen=True)
class FrameId:
    sp: gdb.Value
    pc: gdb.Value


class LaneUnwinder:
    """Makes a suspended lane the caller of a thread's innermost frame."""

    def __init__(self) -> None:
        self.name = "belfry lane"
        self.enabled = True
        self.thread_at: tuple[int, int] | None = None  # That frame's rsp and rip.
        self.context = 0

    def show(self, lane: Lane) -> None:
        self.hide()
        frame = gdb.newest_frame()
        self.thread_at = (int(frame.read_register("rsp")), int(frame.read_register("rip")))
        self.context = lane.context
        gdb.invalidate_cached_frames()

    def hide(self, _event: object = None) -> None:
        if self.thread_at is not None:
            self.thread_at = None
            gdb.invalidate_cached_frames()

    def __call__(self, pending_frame: gdb.PendingFrame) -> gdb.UnwindInfo | None:
        if self.thread_at is None:
            return None
        sp, pc = pending_frame.read_register("rsp"), pending_frame.read_register("rip")
        if (int(sp), int(pc)) != self.thread_at:
            return None
        callers_sp = gdb.Value(self.context + len(SAVED_REGISTERS) * WORD).cast(sp.type)
        info = pending_frame.create_unwind_info(FrameId(callers_sp, pc))
        info.add_saved_register("rsp", callers_sp)
        for index, name in enumerate(SAVED_REGISTERS):
            kind = pending_frame.read_register(name).type
            info.add_saved_register(
                name, gdb.Value(word_at(self.context + index * WORD)).cast(kind)
            )
        return info


UNWINDER = LaneUnwinder()


class Threads:
    """The stack pointer of each of gdb's threads, which tells the lanes that are running."""

    def __init__(self) -> None:
        UNWINDER.hide()
        self.selected = gdb.selected_thread()
        self.stack_pointers = []
        for thread in gdb.selected_inferior().threads():
            thread.switch()
            self.stack_pointers.append((int(gdb.newest_frame().read_register("rsp")), thread))
        self.selected.switch()

    def running(self, lane: Lane) -> gdb.InferiorThread | None:
        found = (thread for sp, thread in self.stack_pointers if lane.bottom <= sp < lane.top)
        return next(found, None)

    def visit(self, lane: Lane) -> list[gdb.Frame]:
        """Makes the lane's frames those of the selected thread. Gives them, the innermost first."""
        UNWINDER.hide()
        thread = self.running(lane)
        (thread or self.selected).switch()
        if thread is None:
            UNWINDER.show(lane)
        frames: list[gdb.Frame] = []
        frame: gdb.Frame | None = gdb.newest_frame()
        while frame is not None and int(frame.pc()) != 0 and len(frames) < MOST_FRAMES:
            if lane.bottom <= int(frame.read_register("rsp")) <= lane.top:
                frames.append(frame)
            frame = frame.older()
        return frames


def function_of(frame: gdb.Frame) -> str:
    """Without template arguments, parameters and result."""
    name = (frame.name() or "(unknown)").replace("(anonymous namespace)::", "")
    while (shorter := re.sub(r"<[^<>]*>", "", name)) != name:
        name = shorter
    name = name.partition("(")[0].split(" ")[-1] or name
    return name + "()" if name.endswith("operator") else name


def describe_frame(frame: gdb.Frame) -> str:
    line = frame.find_sal()
    place = f" at {line.symtab.filename}:{line.line}" if line.symtab is not None else ""
    return function_of(frame) + place


def is_the_programs(frame: gdb.Frame) -> bool:
    symtab = frame.find_sal().symtab
    if symtab is not None:
        return OWN_FILE.search(symtab.fullname()) is None
    in_library = (gdb.solib_name(frame.pc()) or "").endswith("/libbelfry.so")
    return not in_library and OWN_FUNCTION.match(function_of(frame)) is None


@dataclass(frozen=True)
class Stack:
    callee: str = ""  # The function of Belfry or HIP that the program has called.
    frames: str = ""
    pauses: bool = False

    @staticmethod
    def of(frames: list[gdb.Frame]) -> Stack:
        shown = [frame for frame in frames if is_the_programs(frame)] or frames
        inner = [function_of(frame) for frame in frames[: frames.index(shown[0])]] if shown else []
        callee = inner[-1].rpartition("::")[2] if inner else ""
        text = "".join(f"      {describe_frame(frame)}\n" for frame in shown)
        preempted = callee == "end_time_slice" or callee.startswith("__wrap_")
        return Stack("" if preempted else callee, text, any(f.endswith("pause") for f in inner))


class Stacks:
    """Unwinds only one lane for each call stack, since gdb is slow at it."""

    def __init__(self, threads: Threads) -> None:
        self.threads = threads
        # By bytes in use: where each stack has its return addresses, and their values.
        self.known: dict[int, list[tuple[list[tuple[int, int]], Stack]]] = {}

    def of(self, lane: Lane) -> Stack:
        if lane.state == UNSTARTED:
            return Stack()
        if self.threads.running(lane) is not None:
            return Stack.of(self.threads.visit(lane))
        data = read(lane.context, lane.top - lane.context)
        candidates = self.known.setdefault(len(data), [])
        for returns, stack in candidates:
            if all(word_in(data, offset) == value for offset, value in returns):
                return stack
        frames = self.threads.visit(lane)
        offsets = {int(frame.read_register("rsp")) - WORD - lane.context for frame in frames}
        candidates.append(([(at, word_in(data, at)) for at in offsets], Stack.of(frames)))
        return candidates[-1][1]


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def show_set(numbers: Iterable[int], noun: str) -> str:
    runs: list[list[int]] = []
    for number in (ordered := sorted(numbers)):
        if runs and runs[-1][1] + 1 == number:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    parts = [f"{first}" if first == last else f"{first}-{last}" for first, last in runs]
    shown = parts[:MOST_RUNS] + ["..."] * (len(parts) > MOST_RUNS)
    return f"{noun}{'' if len(ordered) == 1 else 's'} {', '.join(shown)}"


@dataclass
class Group:
    lanes: int = 0
    blocks: set[int] = field(default_factory=set)
    threads: set[int] = field(default_factory=set)
    pauses: bool = False


def describe(kernel: Kernel, stacks: Stacks) -> str:
    groups: dict[tuple[str, str, str], Group] = {}
    for block in kernel.blocks:
        for lane in kernel.lanes(block):
            stack = stacks.of(lane)
            group = groups.setdefault((lane.state, stack.callee, stack.frames), Group())
            group.lanes += 1
            group.blocks.add(lane.block)
            group.threads.add(lane.thread)
            group.pauses |= stack.pauses
    text = (
        f"{counted(kernel.blocks_in_grid, 'block')} of {counted(kernel.threads_in_block, 'thread')}"
    )
    if unstarted := kernel.blocks_in_grid - kernel.blocks_started:
        text += f", with {counted(unstarted, 'block')} not yet started"
    text += ":\n"
    # A few lanes often hold up many, so the smallest and the largest groups are shown.
    ordered = sorted(groups.items(), key=lambda entry: entry[1].lanes)
    middle = slice(MOST_GROUPS // 2, -MOST_GROUPS // 2)
    left_out = sum(group.lanes for _, group in ordered[middle])
    del ordered[middle]
    for (state, callee, frames), group in ordered:
        which = f"{show_set(group.blocks, 'block')}; {show_set(group.threads, 'thread')}"
        doing = "polling" if state == RUNNABLE and group.pauses else state
        text += f"    {counted(group.lanes, 'thread')} ({which}) {doing}"
        text += f" in {callee}\n{frames}" if callee else f"\n{frames}"
    return text + (f"    and {counted(left_out, 'thread')} elsewhere\n" if left_out else "")


class BelfryCommand(gdb.Command):
    """Show the GPU threads that Belfry's CPU executor is running."""

    def __init__(self) -> None:
        super().__init__("belfry", gdb.COMMAND_STACK, prefix=True)


class LanesCommand(gdb.Command):
    """List the lanes of the running kernels, in groups that have one call stack.
    Usage: belfry lanes"""

    def __init__(self) -> None:
        super().__init__("belfry lanes", gdb.COMMAND_STACK)

    def invoke(self, argument: str, from_tty: bool) -> None:
        if argument:
            raise gdb.GdbError("Usage: belfry lanes")
        kernels = running_kernels()
        threads = Threads()
        try:
            for number, kernel in enumerate(kernels):
                gdb.write(f"kernel {number}, {describe(kernel, Stacks(threads))}")
        finally:
            UNWINDER.hide()
            threads.selected.switch()


class LaneCommand(gdb.Command):
    """Show one lane's call stack, and select its innermost frame that is the program's own.
    Usage: belfry lane BLOCK THREAD [KERNEL]
    The numbers are those of `belfry lanes`. The commands for frames and variables then show the
    lane, until the program continues. `belfry lane` with no numbers goes back to the thread's own
    frames, which stepping needs."""

    def __init__(self) -> None:
        super().__init__("belfry lane", gdb.COMMAND_STACK)

    def invoke(self, argument: str, from_tty: bool) -> None:
        words = argument.split()
        if not words:
            UNWINDER.hide()
            return
        if len(words) not in (2, 3) or not all(word.isdecimal() for word in words):
            raise gdb.GdbError("Usage: belfry lane BLOCK THREAD [KERNEL]")
        lane = self.find(*map(int, words))
        gdb.write(f"Thread {lane.thread} of block {lane.block} is {lane.state}.\n")
        if lane.state == UNSTARTED:
            return
        frames = Threads().visit(lane)
        for frame in frames:
            gdb.write(f"#{frame.level():<2} {describe_frame(frame)}\n")
        if frames:
            next(filter(is_the_programs, frames), frames[0]).select()

    @staticmethod
    def find(block: int, thread: int, number: int | None = None) -> Lane:
        kernels = running_kernels()
        if number is None and len(kernels) > 1:
            raise gdb.GdbError(f"{len(kernels)} kernels are running. Add the number of one.")
        if (number or 0) >= len(kernels):
            raise gdb.GdbError(f"There is no kernel {number}. Use 0 to {len(kernels) - 1}.")
        kernel = kernels[number or 0]
        if block >= kernel.blocks_in_grid or thread >= kernel.threads_in_block:
            raise gdb.GdbError(
                f"The kernel has {counted(kernel.blocks_in_grid, 'block')} "
                f"of {counted(kernel.threads_in_block, 'thread')}."
            )
        if block >= kernel.blocks_started:
            return Lane(block, thread, UNSTARTED)
        for lane in kernel.lanes(block) if block in kernel.blocks else ():
            if lane.thread == thread:
                return lane
        raise gdb.GdbError(f"Thread {thread} of block {block} has exited.")


gdb.unwinder.register_unwinder(None, cast("gdb.Unwinder", UNWINDER), replace=True)
gdb.events.cont.connect(UNWINDER.hide)
BelfryCommand()
LanesCommand()
LaneCommand()

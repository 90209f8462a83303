"""The Python half of the extension: symmetric tensors, and torch.ops.belfry.all_to_all."""

# mypy: disable-error-code="import"
import ctypes
import math
import os
from collections.abc import Sequence
from ctypes import c_bool, c_char_p, c_int, c_size_t, c_void_p
from types import SimpleNamespace

import torch
import torch.distributed as dist

# Loading a kernel on its first use waits for running kernels, which may be waiting for this PE.
# CUDA reads this when it starts, so import this module before using a GPU.
os.environ.setdefault("CUDA_MODULE_LOADING", "EAGER")


def _load(path: str) -> ctypes.CDLL:
    library = ctypes.CDLL(os.path.abspath(path))
    library.extension_on_cpu.restype = c_bool
    library.extension_id_bytes.restype = c_size_t
    library.extension_make_id.restype = c_char_p
    library.extension_start.argtypes = [c_int, c_char_p, c_int, c_int]
    library.extension_start.restype = c_char_p
    library.extension_finish.restype = None
    library.extension_allocate.argtypes = [c_size_t]
    library.extension_allocate.restype = c_void_p
    library.extension_all_to_all.argtypes = [c_void_p, c_void_p, c_size_t, c_void_p]
    library.extension_all_to_all.restype = c_char_p
    return library


def _check(reason: bytes | None) -> None:
    if reason is not None:
        raise RuntimeError(reason.decode())


class Job:
    """This process's PE. Every PE makes the same calls in the same order.

    If torch.distributed has been initialized, its ranks are the PEs. Otherwise the PEs are the
    processes of `belfry run`.
    """

    def __init__(self, library_path: str) -> None:
        self._library = library = _load(library_path)
        self._symmetric: list[range] = []
        unique_id, rank, size = None, 0, 0
        if dist.is_initialized():
            unique_id, rank, size = self._share_unique_id(), dist.get_rank(), dist.get_world_size()
        else:
            rank = library.extension_rank()

        self.device = torch.device("cpu")
        if not library.extension_on_cpu():
            local_rank = int(os.environ.get("LOCAL_RANK", rank))
            self.device = torch.device("cuda", local_rank % torch.cuda.device_count())
            torch.cuda.set_device(self.device)
            # A tensor on a GPU must be in the GPU's memory.
            os.environ["BELFRY_HEAP_MEMORY"] = "gpu"

        _check(library.extension_start(self.device.index or 0, unique_id, rank, size))
        self.rank: int = library.extension_rank()
        self.size: int = library.extension_size()
        torch.library.custom_op("belfry::all_to_all", self._all_to_all, mutates_args=["output"])

    def empty(self, shape: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
        """Make a symmetric tensor, which other PEs can write. It is valid until finish()."""
        size = math.prod(shape) * dtype.itemsize
        address = self._library.extension_allocate(size)
        if address is None:
            raise MemoryError(f"no symmetric tensor of {size} bytes; check BELFRY_HEAP_SIZE")
        self._symmetric.append(range(address, address + size))
        if self.device.type == "cpu":
            raw = torch.frombuffer((ctypes.c_char * size).from_address(address), dtype=torch.uint8)
        else:
            layout = {"data": (address, False), "shape": (size,), "typestr": "|u1", "version": 2}
            memory = SimpleNamespace(__cuda_array_interface__=layout)
            raw = torch.as_tensor(memory, device=self.device)
        return raw.view(dtype).view(tuple(shape))

    def finish(self) -> None:
        self._library.extension_finish()

    def _share_unique_id(self) -> bytes:
        buffer = ctypes.create_string_buffer(self._library.extension_id_bytes())
        if dist.get_rank() == 0:
            _check(self._library.extension_make_id(buffer))
        message = [buffer.raw]
        dist.broadcast_object_list(message, src=0)
        return message[0]

    def _all_to_all(self, output: torch.Tensor, source: torch.Tensor) -> None:
        """Send part p of `source` to PE p, where it becomes part `rank` of `output`."""
        if not any(output.data_ptr() in addresses for addresses in self._symmetric):
            raise ValueError("the output is not symmetric; make it with Job.empty")
        if (source.shape, source.dtype, source.device) != (output.shape, output.dtype, self.device):
            raise ValueError("the source must have the output's shape, type and device")
        if not (source.is_contiguous() and output.is_contiguous()):
            raise ValueError("both tensors must be contiguous")
        if abs(source.data_ptr() - output.data_ptr()) < output.nbytes:
            raise ValueError("the source must not overlap the output")
        if output.dim() == 0 or len(output) % self.size != 0:
            raise ValueError(f"the first dimension must be a multiple of the {self.size} PEs")
        stream = None if self.device.type == "cpu" else torch.cuda.current_stream().cuda_stream
        part = output.nbytes // self.size
        _check(
            self._library.extension_all_to_all(output.data_ptr(), source.data_ptr(), part, stream)
        )

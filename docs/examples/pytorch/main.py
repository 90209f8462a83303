"""Exchange tensors among all PEs, and check every value.

belfry cc -O2 -fPIC -shared extension.hip -o extension.so
belfry run -n 4 python3 main.py extension.so
torchrun --standalone --nproc-per-node 4 main.py extension.so
"""

# mypy: disable-error-code="import"
import argparse
import sys

import torch
import torch.distributed as dist
from belfry_torch import Job

ROUNDS = 5
WIDTH = 1000


def part_of(sender: int, receiver: int, step: int) -> torch.Tensor:
    """What one PE sends to another. Either can work it out."""
    generator = torch.Generator().manual_seed((step << 20) + (sender << 10) + receiver)
    return torch.randn(WIDTH, generator=generator)


def main() -> int:
    parser = argparse.ArgumentParser(description="Exchange tensors among all PEs.")
    parser.add_argument("library", help="what belfry cc made of extension.hip")
    library = parser.parse_args().library
    if dist.is_torchelastic_launched():
        dist.init_process_group("gloo")  # It carries only the unique ID.
    job = Job(library)

    peers = range(job.size)
    output = job.empty((job.size, WIDTH), torch.float32)
    mistakes = torch.zeros((), dtype=torch.int64, device=job.device)
    for step in range(ROUNDS):
        source = torch.stack([part_of(job.rank, pe, step) for pe in peers]).to(job.device)
        wanted = torch.stack([part_of(pe, job.rank, step) for pe in peers]).to(job.device)
        torch.ops.belfry.all_to_all(output, source)
        mistakes += (output != wanted).sum()

    wrong = int(mistakes)
    total = ROUNDS * output.numel()
    print(f"PE {job.rank} of {job.size} on {job.device}: {wrong} of {total} values wrong\n", end="")
    job.finish()
    if dist.is_initialized():
        dist.destroy_process_group()
    return 0 if wrong == 0 else 1


if __name__ == "__main__":
    sys.exit(main())

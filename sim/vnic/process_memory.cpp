#include "sim/vnic/process_memory.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <string>

#include "hal/base/mapping.hpp"
#include "sim/vnic/gpu_memory.hpp"
#include "sim/vnic/refusal.hpp"

namespace belfry::sim::vnic {

Pinned UserMemory::pin_dma_buf(int descriptor, std::uint64_t /*offset*/, std::uint64_t /*bytes*/) {
  refuse(EINVAL, "descriptor {} is no dma-buf", descriptor);
}

std::span<std::byte> ProcessMemory::reach(std::uint64_t address, std::uint64_t bytes) {
  if (bytes == 0) return {};
  // All that this msync does is to fail where nothing is mapped.
  const std::uint64_t skip = address % hal::page_bytes();
  if (address + bytes < address ||
      msync(reinterpret_cast<void*>(address - skip), skip + bytes, MS_ASYNC) != 0) {
    refuse(EFAULT, "the {} bytes at {:#x} are not all mapped", bytes, address);
  }
  return {reinterpret_cast<std::byte*>(address), bytes};
}

Pinned ProcessMemory::pin(std::uint64_t address, std::uint64_t bytes, bool writable) {
  const std::span<std::byte> memory = reach(address, bytes);
  std::ifstream maps("/proc/self/maps");
  if (!maps) refuse(ENOMEM, "/proc/self/maps cannot be read");
  // Its lines read "START-END rwxp ...", in ascending order.
  for (std::string line; std::getline(maps, line);) {
    const char* const last = line.data() + line.size();
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    const char* dash = std::from_chars(line.data(), last, start, 16).ptr;
    const char* rights = std::from_chars(dash + 1, last, end, 16).ptr + 1;
    if (start >= address + bytes) break;
    if (end > address && (rights[0] != 'r' || (writable && rights[1] != 'w'))) {
      if (const auto gpu = gpu_owning(memory)) return {memory, *gpu};
      refuse(EFAULT, "the processor cannot {} the memory at {:#x}",
             rights[0] != 'r' ? "read" : "write", std::max(start, address));
    }
  }
  return {memory};
}

FileIdentity ProcessMemory::identify(int descriptor) {
  struct stat status{};
  // The preloaded library's fstat() may ask the driver, whose lock the caller has.
  if (fstatat(descriptor, "", &status, AT_EMPTY_PATH) != 0)
    refuse(EBADF, "descriptor {} is not open", descriptor);
  return {status.st_dev, status.st_ino};
}

// Only the kernel can learn which pages a dma-buf stands for. A process can at most map it.
Pinned ProcessMemory::pin_dma_buf(int descriptor, std::uint64_t offset, std::uint64_t bytes) {
  struct statfs system{};
  if (fstatfs(descriptor, &system) != 0 || system.f_type != DMA_BUF_MAGIC) {
    return UserMemory::pin_dma_buf(descriptor, offset, bytes);
  }
  const auto size = static_cast<std::uint64_t>(std::max<off_t>(lseek(descriptor, 0, SEEK_END), 0));
  if (offset > size || bytes > size - offset) {
    refuse(EINVAL, "{} bytes at offset {} do not fit a dma-buf of {}", bytes, offset, size);
  }
  const std::uint64_t lead = offset % hal::page_bytes();
  void* start = mmap(nullptr, lead + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor,
                     static_cast<off_t>(offset - lead));
  if (start == MAP_FAILED) refuse(EOPNOTSUPP, "the dma-buf's exporter does not let it be mapped");
  return {.bytes = {static_cast<std::byte*>(start) + lead, bytes},
          .mapping = {start, [length = lead + bytes](void* area) { munmap(area, length); }}};
}

}  // namespace belfry::sim::vnic

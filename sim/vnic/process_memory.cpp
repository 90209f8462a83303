#include "sim/vnic/process_memory.hpp"

#include <sys/mman.h>

#include <charconv>
#include <fstream>
#include <string>

#include "hal/memory.hpp"
#include "sim/vnic/refusal.hpp"

namespace belfry::sim::vnic {

std::span<std::byte> ProcessMemory::reach(std::uint64_t address, std::uint64_t bytes) {
  if (bytes == 0) return {};
  // All that this msync does is to fail where nothing is mapped.
  const std::uint64_t skip = address % hal::page_bytes;
  if (address + bytes < address ||
      msync(reinterpret_cast<void*>(address - skip), skip + bytes, MS_ASYNC) != 0) {
    refuse(EFAULT, "the {} bytes at {:#x} are not all mapped", bytes, address);
  }
  return {reinterpret_cast<std::byte*>(address), bytes};
}

std::span<std::byte> ProcessMemory::pin(std::uint64_t address, std::uint64_t bytes, bool writable) {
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
      refuse(EFAULT, "the processor cannot {} the memory at {:#x}",
             rights[0] != 'r' ? "read" : "write", std::max(start, address));
    }
  }
  return memory;
}

}  // namespace belfry::sim::vnic

#include "tests/mlx5/stand_in_gpu.hpp"

#include <sys/mman.h>

#include <map>

namespace belfry::test {
namespace {

/// By the host's address. Only start-up and shut-down touch it.
std::map<void*, void*> doorbell_pages;
constexpr std::size_t page_bytes = 4096;

void* map_once(int /*device*/, void* page, std::size_t bytes) {
  if (doorbell_pages.contains(page)) return nullptr;
  // With an old size of 0 this makes a second mapping of the same shared page.
  void* alias = mremap(page, 0, bytes, MREMAP_MAYMOVE);
  if (alias == MAP_FAILED) return nullptr;
  return doorbell_pages[page] = alias;
}

void unpin(void* memory) noexcept {
  const auto page = doorbell_pages.extract(memory);
  if (page) munmap(page.mapped(), page_bytes);
}

/// As on a real GPU, a large allocation starts at a page.
template <int LargeProtection>
void* allocate(int /*device*/, std::size_t bytes) {
  constexpr std::size_t large = 64 << 20;
  return mmap(nullptr, bytes, bytes >= large ? LargeProtection : PROT_READ | PROT_WRITE,
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

}  // namespace

const hal::GpuCalls& stand_in_gpu(std::string_view kind) {
  static hal::GpuCalls calls = hal::emulated_gpu_calls();
  calls.emulated = false;
  calls.allocate = allocate < PROT_READ | PROT_WRITE > ;
  if (kind == "no-memory") calls.allocate = allocate<PROT_NONE>;
  calls.release = [](void*) noexcept {};
  calls.unpin = unpin;
  calls.is_gpu_memory = [](const void*) { return false; };
  calls.bus_id = [](int) { return hal::BusId{"0000:FF:1F.7"}; };
  calls.export_memory = [](int, void*, std::size_t) { return hal::DmaBuffer{}; };
  calls.map_doorbell = map_once;
  if (kind == "no-doorbell")
    calls.map_doorbell = [](int, void*, std::size_t) -> void* { return {}; };
  calls.orders_nic_writes = [](int) { return true; };
  if (kind == "unordered") calls.orders_nic_writes = [](int) { return false; };
  return calls;
}

}  // namespace belfry::test

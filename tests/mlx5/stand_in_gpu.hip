#include "tests/mlx5/stand_in_gpu.hpp"

#include <sys/mman.h>

#include <map>

#include <belfry/detail/self_test.hpp>

#include "hal/base/mapping.hpp"
#include "tests/mlx5/stand_in_driver.hpp"

namespace belfry::test {
namespace {

/// By the host's address. Only start-up and shut-down touch it.
std::map<void*, void*> doorbell_pages;

void* map_once(int /*device*/, void* page, std::size_t bytes) {
  if (doorbell_pages.contains(page)) return nullptr;
  // With an old size of 0 this makes a second mapping of the same shared page.
  void* alias = mremap(page, 0, bytes, MREMAP_MAYMOVE);
  if (alias == MAP_FAILED) return nullptr;
  return doorbell_pages[page] = alias;
}

void unpin(void* memory) noexcept {
  const auto page = doorbell_pages.extract(memory);
  if (page) mprotect(page.mapped(), hal::page_bytes(), PROT_NONE);
}

}  // namespace

const hal::GpuCalls& stand_in_gpu(std::string_view kind) {
  static hal::GpuCalls calls = hal::emulated_gpu_calls();
  calls.emulated = false;
  calls.allocate_shared = [](int, std::size_t bytes) { return stand_in::allocate(bytes, false); };
  calls.host_reaches_shared = [](int) { return false; };
  calls.release_shared = [](void* memory) noexcept { stand_in::release(memory); };
  calls.unpin = unpin;
  calls.is_gpu_memory = stand_in::owns;
  calls.bus_id = [](int) { return hal::BusId{"0000:FF:1F.7"}; };
  calls.export_memory = [](int, void*, std::size_t) { return hal::DmaBuffer{}; };
  calls.map_doorbell = map_once;
  calls.orders_nic_writes = [](int) { return true; };
  calls.run_self_test = detail::run_self_test<>;

  if (kind == "unordered") {
    calls.orders_nic_writes = [](int) { return false; };
  } else if (kind == "dma-buf") {
    calls.export_memory = [](int, void* memory, std::size_t) {
      return stand_in::export_memory(memory);
    };
  } else if (kind == "wrong-dma-buf") {
    calls.export_memory = [](int, void*, std::size_t bytes) {
      return stand_in::export_memory(stand_in::allocate(bytes, false));
    };
  } else if (kind == "large-bar") {
    calls.allocate_shared = [](int, std::size_t bytes) { return stand_in::allocate(bytes, true); };
    calls.host_reaches_shared = [](int) { return true; };
  } else if (kind == "no-doorbell") {
    calls.map_doorbell = [](int, void*, std::size_t) -> void* { return {}; };
  } else if (kind == "dead-doorbell") {
    calls.map_doorbell = [](int, void*, std::size_t bytes) {
      return stand_in::allocate(bytes, true);
    };
  }
  return calls;
}

}  // namespace belfry::test

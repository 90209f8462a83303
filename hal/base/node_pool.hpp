// Memory for the nodes of containers that grow and shrink all the time.
#pragma once

#include <array>
#include <cstddef>
#include <memory_resource>
#include <new>
#include <utility>

namespace belfry::hal {

/// Keeps freed nodes for later ones of their size, and frees them all at its end. It takes a few
/// instructions where std::pmr::unsynchronized_pool_resource searches. One thread may use it at a
/// time.
class NodePool final : public std::pmr::memory_resource {
 private:
  struct Free {
    Free* next;
  };
  static constexpr std::size_t grain = alignof(std::max_align_t);
  static constexpr std::size_t largest_node = 512;
  static constexpr std::size_t first_slab_bytes = std::size_t{16} << 10;

  static bool is_node(std::size_t bytes, std::size_t alignment) {
    return bytes != 0 && bytes <= largest_node && alignment <= grain;
  }
  static std::size_t grains_in(std::size_t bytes) { return (bytes + grain - 1) / grain; }

  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    if (!is_node(bytes, alignment)) return slabs_.upstream_resource()->allocate(bytes, alignment);
    Free*& first = free_[grains_in(bytes) - 1];
    if (first == nullptr) return slabs_.allocate(grains_in(bytes) * grain, grain);
    return std::exchange(first, first->next);
  }

  void do_deallocate(void* node, std::size_t bytes, std::size_t alignment) override {
    if (!is_node(bytes, alignment)) {
      slabs_.upstream_resource()->deallocate(node, bytes, alignment);
      return;
    }
    Free*& first = free_[grains_in(bytes) - 1];
    first = new (node) Free{first};
  }

  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }

  std::pmr::monotonic_buffer_resource slabs_{first_slab_bytes, std::pmr::new_delete_resource()};
  std::array<Free*, largest_node / grain> free_{};
};

}  // namespace belfry::hal

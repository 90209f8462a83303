#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>
#include <string_view>
#include <vector>

#include "hal/base/mapping.hpp"
#include "hal/nic/rdma/port.hpp"

namespace belfry::hal::mlx5 {

/// A parent domain, through which libmlx5 puts queues in host memory that their poster can reach.
/// It must outlive them.
class RingDomain {
 public:
  /// Memory is pinned for all `count` queues at once, since each pinning is slow.
  RingDomain(const rdma::Port& port, const Processor& poster, std::uint32_t count,
             std::size_t bytes_each);

  [[nodiscard]] ibv_pd* get() const { return domain_.get(); }

  /// As rdma::own, but an error of the allocator's comes first.
  template <class T>
  rdma::Owned<T> own(T* object, std::string_view action) const {
    if (object == nullptr && failure_) std::rethrow_exception(failure_);
    return rdma::own(object, action);
  }

  /// Makes a CQ of `depth` 64-byte entries that ignores its doorbell record, and fills in those
  /// parts of `pair`.
  rdma::Owned<ibv_cq> make_completions(std::uint32_t depth, QueuePair& pair) const;

 private:
  /// Hands out pieces of zeroed memory, and frees them all together.
  struct Arena {
    std::size_t unit;
    std::size_t step;
    std::span<std::byte> left{};
    std::vector<Mapping> chunks{};

    void* take(std::size_t bytes, std::size_t alignment, const Processor& poster);
  };

  static void* allocate(ibv_pd* domain, void* self, std::size_t bytes, std::size_t alignment,
                        std::uint64_t resource);

  Processor poster_;
  Arena rings_;
  Arena dbrecs_;
  std::exception_ptr failure_;
  rdma::Owned<ibv_pd> domain_;
};

}  // namespace belfry::hal::mlx5

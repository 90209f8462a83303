#include "sim/model/receive_ring.hpp"

#include <endian.h>
#include <infiniband/mlx5dv.h>

#include <cstring>

namespace belfry::sim {

std::uint16_t ReceiveRing::posted() const {
  // Pairs with the barrier before software's store to the record.
  return static_cast<std::uint16_t>(be32toh(__atomic_load_n(layout_.dbrec, __ATOMIC_ACQUIRE)) -
                                    taken_);
}

Receive ReceiveRing::take() {
  Receive receive{.index = next_, .buffers = {}};
  const std::byte* entry = layout_.entries + std::size_t{next_ % layout_.depth} * layout_.stride;
  std::size_t offset = 0;
  ++taken_;
  ++next_;
  if (layout_.shared) {
    mlx5_wqe_srq_next_seg link{};
    std::memcpy(&link, entry, sizeof link);
    if (!layout_.cyclic) next_ = be16toh(link.next_wqe_index);
    offset = sizeof link;
  }
  for (mlx5_wqe_data_seg segment{}; offset < layout_.stride; offset += sizeof segment) {
    std::memcpy(&segment, entry + offset, sizeof segment);
    const hal::Buffer buffer{be64toh(segment.addr), be32toh(segment.lkey),
                             be32toh(segment.byte_count)};
    if (buffer.bytes != 0) {
      receive.buffers.push_back(buffer);
    } else if (buffer.key == MLX5_INVALID_LKEY) {
      break;
    }
  }
  return receive;
}

}  // namespace belfry::sim

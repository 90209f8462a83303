#include "hal/nic/soft/gpu_copier.hpp"

#include <algorithm>
#include <cstdint>

#include "hal/nic/soft/dma.hpp"

namespace belfry::hal {

void GpuCopier::copy(std::byte* to, const std::byte* from, std::size_t bytes) {
  constexpr std::size_t longest_piece = 256 << 10;
  const std::scoped_lock lock(mutex_);
  // While no kernel can start, pieces go by way of the host. They end between the destination's
  // words.
  while (bytes != 0 && !launches_.run(CopyTask{to, from, bytes})) {
    const std::size_t lead = reinterpret_cast<std::uintptr_t>(to) % ScatterList::word_bytes;
    const std::size_t piece = std::min(bytes, longest_piece - lead);
    on_host_.resize(longest_piece);
    dma_copy(gpu(), &on_host_[lead], from, piece);
    dma_copy(gpu(), to, &on_host_[lead], piece);
    to += piece;
    from += piece;
    bytes -= piece;
  }
}

}  // namespace belfry::hal

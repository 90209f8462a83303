// How a host thread's collectives copy and combine arrays that may be in GPU memory.
#include <algorithm>
#include <array>
#include <cstring>

#include <belfry/detail/collectives/local.hpp>

namespace belfry::detail {
namespace {

bool is_opaque(const SideState& side, const void* array, std::size_t bytes) {
  const Place place = locate(side, array, bytes);
  if (place.region != nullptr) return place.region->opaque;
  return side.gpu.calls != nullptr && is_gpu_buffer(side, array);
}

bool is_symmetric(const SideState& side, const void* array, std::size_t bytes) {
  return locate_symmetric(side, array, bytes).region != nullptr;
}

}  // namespace

void copy_on_host(const ContextState& context, void* to, const void* from, std::size_t bytes) {
  const SideState& side = *context.side;
  if (!is_opaque(side, to, bytes) && !is_opaque(side, from, bytes)) {
    std::memmove(to, from, bytes);
  } else if (is_symmetric(side, to, bytes)) {
    transfer<Direction::put, Thread>(context, to, from, bytes, side.my_pe, Blocking::no);
    quiet<Thread>(context, side.my_pe);
  } else if (is_symmetric(side, from, bytes)) {
    transfer<Direction::get, Thread>(context, from, to, bytes, side.my_pe, Blocking::yes);
  } else {
    copy_gpu_buffer(side, to, from, bytes);
  }
}

void combine_on_host(const ContextState& context, const Arithmetic& arithmetic, std::byte* out,
                     const std::byte* left, const std::byte* right, std::size_t bytes) {
  const SideState& side = *context.side;
  const std::size_t element = arithmetic.element_bytes;
  if (!is_opaque(side, out, bytes) && !is_opaque(side, left, bytes) &&
      !is_opaque(side, right, bytes)) {
    arithmetic.combine(out, left, right, bytes / element, 0, 1);
    return;
  }
  constexpr std::size_t room = 4 * TeamMemory::work_bytes;
  alignas(TeamMemory::alignment) std::array<std::byte, room> sum;
  alignas(TeamMemory::alignment) std::array<std::byte, room> operand;
  const std::size_t most = room / element * element;
  for (std::size_t done = 0; done < bytes; done += most) {
    const std::size_t piece = std::min(most, bytes - done);
    copy_on_host(context, sum.data(), left + done, piece);
    copy_on_host(context, operand.data(), right + done, piece);
    arithmetic.combine(sum.data(), sum.data(), operand.data(), piece / element, 0, 1);
    copy_on_host(context, out + done, sum.data(), piece);
  }
}

}  // namespace belfry::detail

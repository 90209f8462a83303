#include "sim/vnic/uar.hpp"

#include <array>

#include "sim/vnic/device.hpp"

namespace belfry::sim::vnic {

std::uint64_t Uar::take(std::size_t offset) const {
  auto* word = reinterpret_cast<std::uint64_t*>(page_.bytes().data() + offset);
  if (__atomic_load_n(word, __ATOMIC_RELAXED) == 0) return 0;
  // The acquire pairs with the barrier between software's stores to a record and to the doorbell.
  return __atomic_exchange_n(word, 0, __ATOMIC_ACQUIRE);
}

bool Uar::step() {
  // Software may use the two halves of each register in turn.
  constexpr std::size_t first_register = 0x800;
  unsigned rung = 0;
  for (std::size_t offset = first_register; offset < used_bytes; offset += register_bytes / 2) {
    const std::array<std::uint64_t, 2> segment{take(offset), 0};
    if (segment[0] == 0) continue;
    const unsigned bit = 1U << (offset - first_register) / register_bytes;
    rung |= bit;
    const hal::WqeControl control = hal::decode_control(std::as_bytes(std::span(segment)));
    if (const auto named = queues_.find(control.qpn); named != queues_.end()) {
      named->second.rung->own = control;
      named->second.registers |= bit;
    } else {
      device_->explain(fmt::format(
          "a doorbell names QP {:#x}, which has no send queue on that UAR page", control.qpn));
    }
  }
  if (rung == 0) return false;
  for (auto& [qpn, queue] : queues_) {
    if (queue.registers == 0 || (queue.registers & rung) != 0) queue.rung->shared = true;
  }
  return true;
}

}  // namespace belfry::sim::vnic

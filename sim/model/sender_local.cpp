// The WQEs that send nothing: a UMR changes a key, and a WAIT holds its queue for a CQ.
#include <endian.h>
#include <fmt/core.h>

#include <array>
#include <cstring>

#include "sim/model/sender.hpp"

namespace belfry::sim {

std::optional<hal::Defect> Sender::change_key(const hal::Wqe& wqe) const {
  IndirectKey* key = nic_->port->indirect_key(wqe.rkey);
  const std::optional<std::string> problem =
      key == nullptr                 ? "is neither a memory window nor an indirect key"
      : key->domain != setup_.domain ? "is of another protection domain"
                                     : key->update(wqe, pair_.qpn);
  if (problem)
    return hal::Defect{hal::Syndrome::window_bind, fmt::format("key {:#x} {}", wqe.rkey, *problem)};
  nic_->port->note_change(*key);
  return std::nullopt;
}

std::optional<std::uint32_t> Sender::run_local(std::size_t index) {
  const hal::Wqe& wqe = flight(index).wqe;
  if (wqe.verb == hal::Verb::umr) {
    finish(index, change_key(wqe));
    return 0;
  }
  // Two reserved words, the number of the CQE to wait for, and its CQ.
  std::array<std::uint32_t, 4> operands{};
  std::memcpy(operands.data(), wqe.local_operands.data(), sizeof operands);
  const auto found = nic_->completion_queues.find(be32toh(operands[3]));
  if (found == nic_->completion_queues.end()) {
    finish(index, hal::Defect{hal::Syndrome::local_operation,
                              fmt::format("no CQ has number {:#x}", be32toh(operands[3]))});
    return 0;
  }
  // A CQ counts in 24 bits.
  const bool written = ((found->second->next_number() - 1 - be32toh(operands[2])) & 0x800000) == 0;
  if (!written) return std::nullopt;
  finish(index, std::nullopt);
  return 0;
}

}  // namespace belfry::sim

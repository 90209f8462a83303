#include "src/fault_text.hpp"

#include <fmt/core.h>

#include <belfry/detail/fault.hpp>

#include "hal/soft_nic/decoder.hpp"

namespace belfry {
namespace {

using detail::FaultKind;

std::string describe_address(std::uint64_t address, std::uint64_t bytes,
                             std::span<const std::byte> heap) {
  const auto start = reinterpret_cast<std::uintptr_t>(heap.data());
  if (address - start < heap.size()) {
    return fmt::format("{} bytes at {:#x} run past the end of the symmetric heap; check the count",
                       bytes, address);
  }
  return fmt::format(
      "address {:#x} is not symmetric: the heap is at {:#x} to {:#x}. Remote operations and waits "
      "need memory from the symmetric heap or, on the host, a global or static variable",
      address, start, start + heap.size());
}

std::string describe_cause(const hal::Fault& fault, std::span<const std::byte> heap) {
  const auto [first, second, third] = fault.details;
  const auto number = static_cast<std::int64_t>(first);
  switch (static_cast<FaultKind>(fault.kind)) {
    case FaultKind::bad_pe:
      return fmt::format("there is no PE {}; use 0 to {}", number, second - 1);
    case FaultKind::not_symmetric: return describe_address(first, second, heap);
    case FaultKind::misaligned:
      return fmt::format("address {:#x} is misaligned; this operation needs a multiple of {}",
                         first, second);
    case FaultKind::null_buffer:
      return fmt::format("the local buffer of a transfer of {} bytes is null", first);
    case FaultKind::too_long:
      return fmt::format(
          "{} elements of {} bytes are more than memory holds; is the count negative?", first,
          second);
    case FaultKind::bad_comparison:
      return fmt::format("{} is not a comparison; use one of the CMP constants", number);
    case FaultKind::bad_signal_op:
      return fmt::format("{} is not a signal operation; use SIGNAL_SET or SIGNAL_ADD", number);
    case FaultKind::bad_team:
      return number < 0 ? "the team is invalid; only a team's members may use it"
                        : "the team has been destroyed, or was never made";
    case FaultKind::bad_root:
      return fmt::format("the root {} is not a rank among the members; use 0 to {}", number,
                         second - 1);
    case FaultKind::bad_active_set:
    case FaultKind::not_member:
      return fmt::format("the active set of {} PEs from PE {} with stride {} {}",
                         static_cast<std::int64_t>(third), number,
                         static_cast<std::int64_t>(second),
                         static_cast<FaultKind>(fault.kind) == FaultKind::not_member
                             ? "leaves this PE out; only its members may make the call"
                             : "is not a set of this job's PEs; check its start, stride and size");
    case FaultKind::active_set_in_kernel: return "active sets are for the host; use a team";
    case FaultKind::bad_stride:
      return fmt::format("the strides of alltoalls are {} and {}; both must be at least 1", number,
                         static_cast<std::int64_t>(second));
    case FaultKind::overlap:
      return fmt::format(
          "the destination at {:#x} overlaps the source at {:#x}; use separate arrays", first,
          second);
    case FaultKind::no_room:
      return fmt::format(
          "alltoallv sends {} elements to rank {}, which expects {}; make the counts agree", second,
          number, third);
    case FaultKind::default_destroyed: return "the default context cannot be destroyed";
    case FaultKind::not_created: return "the context has been destroyed; create another";
    case FaultKind::read_only:
      return fmt::format("address {:#x} is that of a constant, and cannot be written to", first);
    case FaultKind::not_locked:
      return fmt::format("the lock at {:#x} is not held; set it before clearing it", first);
    case FaultKind::error_completion: break;
  }
  return fmt::format("WQE {} of QP {:#x} failed with {} (syndrome {:#04x})", second, first,
                     hal::name(static_cast<hal::Syndrome>(third)), third);
}

}  // namespace

std::string describe(const hal::Fault& fault, std::span<const std::byte> heap) {
  std::string cause = describe_cause(fault, heap);
  if (!fault.in_kernel) return cause;
  return fmt::format("block {} thread {}: {}", fault.block, fault.thread, cause);
}

}  // namespace belfry

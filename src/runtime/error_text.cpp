#include "src/runtime/error_text.hpp"

#include <fmt/core.h>

#include <belfry/detail/error_code.hpp>
#include <belfry/detail/state.hpp>
#include <belfry/team.hpp>

#include "hal/nic/soft/decoder.hpp"

namespace belfry {
namespace {

using detail::ErrorCode;

std::string describe_address(std::uint64_t address, std::uint64_t bytes,
                             std::span<const std::byte> heap) {
  const auto start = reinterpret_cast<std::uintptr_t>(heap.data());
  if (address - start < heap.size()) {
    return fmt::format("{} bytes at {:#x} run past the end of the symmetric heap; check the count",
                       bytes, address);
  }
  return fmt::format(
      "address {:#x} is not symmetric: the heap is at {:#x} to {:#x}. Remote operations and waits "
      "need memory from the symmetric heap, a symmetric buffer or, on the host, a global or static "
      "variable",
      address, start, start + heap.size());
}

std::string bad_team_text(std::int64_t index) {
  if (index < 0) return "the team is invalid; only a team's members may use it";
  const bool is_machine = index == Team::machine().index();
  if (!is_machine && index != Team::rail().index()) {
    return "the team has been destroyed, or was never made";
  }
  return fmt::format(
      "the PEs of {} are not evenly spaced in the world, so that team gives only its rank and "
      "size; give each host an equal run of consecutive ranks (mpirun --map-by ppr:K:node, srun "
      "--ntasks-per-node K)",
      is_machine ? "NVSHMEMX_TEAM_NODE (Team::machine())"
                 : "NVSHMEMX_TEAM_SAME_MYPE_NODE (Team::rail())");
}

std::string describe_cause(const hal::DeviceError& error, std::span<const std::byte> heap) {
  const auto [first, second, third] = error.details;
  const auto number = static_cast<std::int64_t>(first);
  switch (static_cast<ErrorCode>(error.code)) {
    case ErrorCode::bad_pe:
      return fmt::format("there is no PE {}; use 0 to {}", number, second - 1);
    case ErrorCode::not_symmetric: return describe_address(first, second, heap);
    case ErrorCode::misaligned:
      return fmt::format("address {:#x} is misaligned; this operation needs a multiple of {}",
                         first, second);
    case ErrorCode::null_buffer:
      return fmt::format("the local buffer of a transfer of {} bytes is null", first);
    case ErrorCode::too_long:
      return fmt::format(
          "{} elements of {} bytes are more than memory holds; is the count negative?", first,
          second);
    case ErrorCode::bad_comparison:
      return fmt::format("{} is not a comparison; use one of the CMP constants", number);
    case ErrorCode::bad_signal_op:
      return fmt::format("{} is not a signal operation; use SIGNAL_SET or SIGNAL_ADD", number);
    case ErrorCode::bad_team: return bad_team_text(number);
    case ErrorCode::bad_root:
      return fmt::format("the root {} is not a rank among the members; use 0 to {}", number,
                         second - 1);
    case ErrorCode::bad_active_set:
    case ErrorCode::not_member:
      return fmt::format("the active set of {} PEs from PE {} with stride {} {}",
                         static_cast<std::int64_t>(third), number,
                         static_cast<std::int64_t>(second),
                         static_cast<ErrorCode>(error.code) == ErrorCode::not_member
                             ? "leaves this PE out; only its members may make the call"
                             : "is not a set of this job's PEs; check its start, stride and size");
    case ErrorCode::active_set_in_kernel: return "active sets are for the host; use a team";
    case ErrorCode::bad_stride:
      return fmt::format("the strides of alltoalls are {} and {}; both must be at least 1", number,
                         static_cast<std::int64_t>(second));
    case ErrorCode::overlap:
      return fmt::format(
          "the destination at {:#x} overlaps the source at {:#x}; use separate arrays", first,
          second);
    case ErrorCode::no_room:
      return fmt::format(
          "alltoallv sends {} elements to rank {}, which expects {}; make the counts agree", second,
          number, third);
    case ErrorCode::default_destroyed:
      return "the default context cannot be destroyed, nor can a numbered one";
    case ErrorCode::not_created: return "the context has been destroyed; create another";
    case ErrorCode::read_only:
      return fmt::format("address {:#x} is that of a constant, and cannot be written to", first);
    case ErrorCode::not_locked:
      return fmt::format("the lock at {:#x} is not held; set it before clearing it", first);
    case ErrorCode::blocks_overlap:
      return fmt::format(
          "the destination's blocks of {} elements overlap at a stride of {}; give a stride of at "
          "least the block's size",
          second, number);
    case ErrorCode::bad_extent:
      return fmt::format(
          "the tile has {} elements in dimension {}; put its boundary at or after its start",
          static_cast<std::int64_t>(second), number);
    case ErrorCode::bad_context:
      return fmt::format(
          "there is no context number {}; use one below {}, or raise --contexts (--host-contexts "
          "on the host)",
          number, second);
    case ErrorCode::not_owner:
      return fmt::format(
          "a second user called on a context that {}block {}{} owns; give each user a context of "
          "its own, or share one from create()",
          second != detail::Owner::any_wave ? fmt::format("wave {} of ", second) : "", first,
          third != 0 ? " of another kernel" : "");
    case ErrorCode::batch_overfull:
      return fmt::format("{} operations were added to a Batch<{}>; give it a larger capacity",
                         first, second);
    case ErrorCode::exit: return fmt::format("the program ended the job with status {}", number);
    case ErrorCode::error_completion: break;
  }
  return fmt::format("WQE {} of QP {:#x} failed with {} (syndrome {:#04x})", second, first,
                     hal::name(static_cast<hal::Syndrome>(third)), third);
}

}  // namespace

std::string describe(const hal::DeviceError& error, std::span<const std::byte> heap) {
  std::string cause = describe_cause(error, heap);
  if (!error.in_kernel) return cause;
  return fmt::format("block {} thread {}: {}", error.block, error.thread, cause);
}

}  // namespace belfry

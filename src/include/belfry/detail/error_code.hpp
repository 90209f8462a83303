#pragma once

#include <cstdint>

#include <belfry/hal/base/error_channel.hpp>
#include <belfry/hal/base/platform.hpp>

namespace belfry::detail {

/// What an operation can find wrong, with the details that it reports.
enum class ErrorCode : std::uint8_t {
  bad_pe,          ///< The PE; how many there are.
  not_symmetric,   ///< The address; the length.
  misaligned,      ///< The address; the alignment that it needs.
  null_buffer,     ///< The length.
  too_long,        ///< The count; the size of an element.
  bad_comparison,  ///< Its value.
  bad_signal_op,   ///< Its value.
  bad_team,        ///< Its index.
  bad_root,        ///< Its rank; how many members there are.
  bad_active_set,  ///< Its first PE; its stride; its count.
  not_member,      ///< The active set's first PE; its stride; its count.
  active_set_in_kernel,
  bad_stride,  ///< The destination's; the source's.
  overlap,     ///< The destination; the source.
  no_room,     ///< The receiver's rank; the elements sent; those that it expects.
  default_destroyed,
  not_created,
  read_only,       ///< The address.
  not_locked,      ///< The address.
  blocks_overlap,  ///< The destination's stride; the elements in a block.
  bad_extent,      ///< The dimension; its extent.
  bad_context,     ///< Its number; how many there are.
  not_owner,  ///< The owner's block; its wave or Owner::any_wave; whether it is in another kernel.
  batch_overfull,    ///< The operations added; the capacity.
  exit,              ///< No mistake: the program ends the job. The status.
  error_completion,  ///< The QP's number; the WQE's index; the syndrome.
};

inline namespace BELFRY_PLATFORM {

[[noreturn]] BELFRY_INLINE void fail(const hal::ErrorChannel& errors, ErrorCode code,
                                     std::uint64_t first, std::uint64_t second = 0,
                                     std::uint64_t third = 0) {
  hal::raise(errors, static_cast<std::uint32_t>(code), first, second, third);
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail

// Cuts a copy between two tiles into planes, each of which is one strided transfer.
#pragma once

#include <cstddef>
#include <cstdint>

#include <belfry/strided.hpp>

namespace belfry::detail {
inline namespace BELFRY_PLATFORM {

template <int Dims>
class Planes {
 public:
  /// Strides and extents are in elements.
  template <class T>
  BELFRY_HD Planes(const SideState& side, const T* remote, const std::ptrdiff_t* remote_strides,
                   const T* local, const std::ptrdiff_t* local_strides,
                   const std::ptrdiff_t* extents)
      : first_{{remote, 0}, {local, 0}, sizeof(T), 1}, bytes_(sizeof(T)) {
    for (int d = 0; d < Dims; ++d) {
      const auto extent = static_cast<std::size_t>(extents[d]);
      if (extents[d] < 0) fail(side.errors, ErrorCode::bad_extent, d, extent);
      if (bytes_ != 0) bytes_ = times(side, extent, bytes_);
      axes_[d] = {extent, spaced(side, remote, remote_strides[d]).step,
                  spaced(side, local, local_strides[d]).step};
    }
    // A dimension that continues the block at both ends makes it longer, whatever their order.
    for (int pass = 0; pass < Dims; ++pass) {
      for (Axis& axis : axes_) {
        if (axis.remote_step != first_.bytes || axis.local_step != first_.bytes) continue;
        first_.bytes *= axis.extent;
        axis.extent = 1;
      }
    }
    // The longest of the rest runs through each plane, so that there are few.
    Axis* longest = axes_;
    for (Axis& axis : axes_) longest = axis.extent > longest->extent ? &axis : longest;
    first_.remote.step = longest->remote_step;
    first_.local.step = longest->local_step;
    first_.count = longest->extent;
    longest->extent = 1;
  }

  /// Of the whole tile.
  [[nodiscard]] BELFRY_HD std::size_t bytes() const { return bytes_; }

  /// Calls `action(const StridedBlocks&)` for each plane, with the local tile moved on by `skip`
  /// bytes.
  template <class Action>
  BELFRY_INLINE void for_each(Action action, std::uint64_t skip = 0) const {
    const std::size_t count = bytes_ == 0 ? 0 : bytes_ / (first_.bytes * first_.count);
    for (std::size_t plane = 0; plane < count; ++plane) {
      StridedBlocks blocks = first_;
      blocks.local.first = element({blocks.local.first, skip}, 1);
      std::size_t rest = plane;
      for (int d = Dims - 1; d >= 0 && rest != 0; --d) {
        const Axis& axis = axes_[d];
        blocks.remote.first = element({blocks.remote.first, axis.remote_step}, rest % axis.extent);
        blocks.local.first = element({blocks.local.first, axis.local_step}, rest % axis.extent);
        rest /= axis.extent;
      }
      action(blocks);
    }
  }

 private:
  struct Axis {
    std::size_t extent;  ///< 1 once it is part of a plane.
    std::uint64_t remote_step;
    std::uint64_t local_step;
  };

  StridedBlocks first_;
  std::size_t bytes_;
  Axis axes_[Dims]{};
};

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail

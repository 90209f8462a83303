#include "sim/vnic/device_file.hpp"

#include <fcntl.h>
#include <rdma/mlx5-abi.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <limits>
#include <utility>

#include "sim/vnic/refusal.hpp"

namespace belfry::sim::vnic {

static_assert(DeviceFile::device_memory.first == MLX5_IB_MMAP_DEVICE_MEM << 8);

DeviceFile::Pages::Pages(std::shared_ptr<DeviceFile> file, Area area, std::size_t count)
    : file_(std::move(file)) {
  const auto start = file_->taken_.begin() + static_cast<std::ptrdiff_t>(area.first);
  const auto end = start + static_cast<std::ptrdiff_t>(area.count);
  const auto run = std::search_n(start, end, count, false);
  if (run == end) refuse(ENOMEM, "the context has used all {} such pages", area.count);
  std::fill_n(run, count, true);
  first_ = run - file_->taken_.begin();
  bytes_ = {file_->memory_.data() + first_ * hal::page_bytes(), count * hal::page_bytes()};
  std::ranges::fill(bytes_, std::byte{});
}

DeviceFile::Pages::~Pages() {
  std::fill_n(file_->taken_.begin() + static_cast<std::ptrdiff_t>(first_),
              bytes_.size() / hal::page_bytes(), false);
}

DeviceFile::DeviceFile() {
  // It turns the CQEs' timestamps into the time of day.
  mlx5_ib_clock_info clock{};
  clock.nsec =
      std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
  clock.cycles =
      std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  clock.mult = 1;
  clock.mask = clock.overflow_period = std::numeric_limits<std::int64_t>::max();
  constexpr std::size_t page = MLX5_IB_MMAP_CLOCK_INFO << 8 | MLX5_IB_CLOCK_INFO_V1;
  std::memcpy(memory_.data() + page * hal::page_bytes(), &clock, sizeof clock);
  taken_[page] = true;
}

int DeviceFile::hand_out() const {
  const int descriptor = fcntl(memory_.name().descriptor, F_DUPFD_CLOEXEC, 0);
  if (descriptor < 0) refuse(errno, "there is no descriptor for the device");
  // A command that gets past the preloaded library must fail, not vanish.
  lseek(descriptor, std::numeric_limits<off_t>::max(), SEEK_SET);
  return descriptor;
}

void DeviceFile::check_mapping(std::uint64_t offset, std::size_t bytes) const {
  bool given = offset < size() && bytes <= size() - offset;
  for (std::uint64_t at = offset; given && at < offset + bytes; at += hal::page_bytes())
    given = taken_[at / hal::page_bytes()];
  if (!given) refuse(EINVAL, "the device has no {} bytes to map at offset {:#x}", bytes, offset);
}

}  // namespace belfry::sim::vnic

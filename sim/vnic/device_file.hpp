// The file behind a context's descriptor. It holds all the pages that software may map, at the
// offsets that the kernel would give them, so the mmap system call needs no help.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "hal/base/mapping.hpp"

namespace belfry::sim::vnic {

class DeviceFile {
 public:
  /// A range of page numbers.
  struct Area {
    std::size_t first;
    std::size_t count;
  };
  static constexpr Area device_memory{0x800, 0x100};
  static constexpr Area uars{0x900, 1 << 12};

  /// Pages of an area, which are zero at first. Refuses if the area has no such run left.
  class Pages {
   public:
    Pages(std::shared_ptr<DeviceFile> file, Area area, std::size_t count);
    ~Pages();
    Pages(const Pages&) = delete;
    Pages& operator=(const Pages&) = delete;

    [[nodiscard]] std::size_t first() const { return first_; }
    [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }

   private:
    std::shared_ptr<DeviceFile> file_;
    std::size_t first_;
    std::span<std::byte> bytes_;
  };

  DeviceFile();

  static std::size_t size() { return (uars.first + uars.count) * hal::page_bytes(); }
  /// A new descriptor, for software to own. The write system call fails on it.
  [[nodiscard]] int hand_out() const;
  /// Refuses a range that software has not been given.
  void check_mapping(std::uint64_t offset, std::size_t bytes) const;

 private:
  hal::Mapping memory_ = hal::Mapping::create(size(), /*shared=*/true);
  std::vector<bool> taken_ = std::vector<bool>(uars.first + uars.count);
};

}  // namespace belfry::sim::vnic

// Host memory that NICs, GPUs and other processes can reach.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include <belfry/hal/gpu/gpu_calls.hpp>

#include "hal/base/spares.hpp"

namespace belfry::hal {

/// The size of the host's pages.
std::size_t page_bytes();
/// `ulimit -f`, which holds for shared memory too. A process that passes it is killed.
std::size_t largest_file_bytes();
/// A multiple of that on every host.
constexpr std::size_t largest_page_bytes = 64 << 10;

constexpr std::size_t round_up(std::size_t value, std::size_t unit) {
  return (value + unit - 1) / unit * unit;
}

/// Tells another process of the same user how to map some memory. It has no name in any file
/// system, so nothing can be left behind.
struct SharedName {
  pid_t process = 0;
  int descriptor = -1;  ///< Negative: the memory is private.
};

/// Zeroed host memory that costs nothing until it is touched.
class Mapping {
 public:
  static Mapping create(std::size_t bytes, bool shared, std::size_t alignment = 1);
  static Mapping attach(SharedName name, std::size_t offset, std::size_t bytes);
  /// Private memory that `processor` reaches too.
  static Mapping pinned(const Processor& processor, std::size_t bytes, std::size_t alignment = 1);
  /// Private memory. If the task has Spares, it may be as an earlier mapping of this kind left it.
  static Mapping reuse(const Spares::Kind& kind);
  /// The same for stacks, whose lowest page faults and whose others are committed one at a time.
  static Mapping reuse_for_stacks(const Spares::Kind& kind);

  Mapping() = default;
  Mapping(Mapping&& other) noexcept;
  Mapping& operator=(Mapping&& other) noexcept;
  ~Mapping();

  [[nodiscard]] std::byte* data() const { return bytes_.data(); }
  [[nodiscard]] std::size_t size() const { return bytes_.size(); }
  [[nodiscard]] SharedName name() const;
  /// Whether an earlier mapping had its memory.
  [[nodiscard]] bool was_used() const { return was_used_; }

  /// Lets `processor` reach the whole mapping, before its first use. If the GPU has an address of
  /// its own for the memory, the host maps it there too and data() becomes that address, which may
  /// be aligned only to a page. So one pointer always serves both.
  void pin(const Processor& processor);
  /// Whether pin() changed data().
  [[nodiscard]] bool has_moved() const { return first_address_ != nullptr; }

  /// Lets `processor` reach a part of the mapping at the host's address, or throws Error. The GPU
  /// runtime's own copies and fills refuse a range that crosses from one such part into the next.
  void pin_part(const Processor& processor, std::size_t offset, std::size_t bytes);
  /// Undoes every pin_part(). Waits for every running kernel.
  void unpin_parts() { pins_.clear(); }

 private:
  using Pin = std::unique_ptr<void, void (*)(void*) noexcept>;

  /// Has no bytes if there is no spare.
  static Mapping take_spare(const Spares::Kind& kind);

  /// Gives the GPU's address of the part.
  std::byte* add_pin(const Processor& gpu, std::size_t offset, std::size_t bytes);

  std::span<std::byte> bytes_;
  std::byte* first_address_ = nullptr;  ///< Null unless it has moved. The pin holds this address.
  bool shared_ = false;
  int descriptor_ = -1;
  std::shared_ptr<Spares> spares_;
  Spares::Kind kind_;
  bool was_used_ = false;
  std::vector<Pin> pins_;
};

}  // namespace belfry::hal

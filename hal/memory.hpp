// Owners of the memory that NICs, GPUs and other processes reach.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include <belfry/hal/gpu_calls.hpp>

#include "hal/spares.hpp"

namespace belfry::hal {

constexpr std::size_t page_bytes = 4096;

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
  static Mapping create(std::size_t bytes, bool shared, std::size_t alignment = page_bytes);
  static Mapping attach(SharedName name, std::size_t offset, std::size_t bytes);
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

  /// Lets `processor` reach a part of the mapping from now on. The GPU runtime's own copies and
  /// fills refuse a range that crosses from one such part into the next.
  void pin(const Processor& processor, std::size_t offset, std::size_t bytes);
  /// Waits for every running kernel.
  void unpin() { pins_.clear(); }

 private:
  using Pin = std::unique_ptr<void, void (*)(void*) noexcept>;

  /// Has no bytes if there is no spare.
  static Mapping take_spare(const Spares::Kind& kind);

  std::span<std::byte> bytes_;
  int descriptor_ = -1;
  std::shared_ptr<Spares> spares_;
  Spares::Kind kind_;
  bool was_used_ = false;
  std::vector<Pin> pins_;
};

/// Zeroed memory of one processor.
class DeviceBytes {
 public:
  DeviceBytes() = default;
  DeviceBytes(const Processor& processor, std::size_t bytes);

  [[nodiscard]] void* data() const { return memory_.get(); }
  void copy(void* to, const void* from, std::size_t bytes) const;

 private:
  Processor processor_;
  std::unique_ptr<void, void (*)(void*) noexcept> memory_{nullptr, nullptr};
};

/// Owns objects that one processor's code uses. The host goes through write() and read(), because
/// it may not be able to follow data().
template <class T>
class DeviceArray {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  DeviceArray() = default;
  DeviceArray(const Processor& processor, std::size_t count)
      : bytes_(processor, count * sizeof(T)), size_(count) {}
  DeviceArray(const Processor& processor, std::span<const T> values)
      : DeviceArray(processor, values.size()) {
    write(0, values);
  }

  [[nodiscard]] T* data() const { return static_cast<T*>(bytes_.data()); }
  [[nodiscard]] std::size_t size() const { return size_; }

  void write(std::size_t first, std::span<const T> values) {
    bytes_.copy(data() + first, values.data(), values.size_bytes());
  }
  void write(std::size_t index, const T& value) { write(index, std::span<const T>(&value, 1)); }

  [[nodiscard]] std::vector<T> read() const {
    std::vector<T> values(size_);
    bytes_.copy(values.data(), data(), size_ * sizeof(T));
    return values;
  }

 private:
  DeviceBytes bytes_;
  std::size_t size_ = 0;
};

/// Copies to or from memory of `processor`, from a host thread.
void copy_with(const Processor& processor, void* to, const void* from, std::size_t bytes);

void clear_with(const Processor& processor, void* memory, std::size_t bytes);

/// Stores a word that code on `processor` may be reading with load_setting().
void store_with(const Processor& processor, std::uint64_t* word, std::uint64_t value);

}  // namespace belfry::hal

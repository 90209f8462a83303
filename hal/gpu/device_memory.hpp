// Memory that belongs to one processor, which may be a GPU whose memory the host cannot load from.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include <belfry/hal/gpu/gpu_calls.hpp>

#include "hal/base/mapping.hpp"

namespace belfry::hal {

/// Zeroed memory of one processor.
class DeviceBytes {
 public:
  DeviceBytes() = default;
  DeviceBytes(const Processor& processor, std::size_t bytes);
  /// Memory that a NIC reads and writes while the processor's code runs.
  static DeviceBytes shared(const Processor& processor, std::size_t bytes);

  [[nodiscard]] void* data() const { return memory_.get(); }
  void copy(void* to, const void* from, std::size_t bytes) const;

 private:
  Processor processor_;
  std::unique_ptr<void, void (*)(void*) noexcept> memory_{nullptr, nullptr};
};

/// Whole zeroed pages that a NIC reads and writes while kernels or host threads use them.
class NicPages {
 public:
  NicPages() = default;
  /// They are in the memory of `user` if it is a GPU and `in_gpu`, and otherwise in the host's.
  NicPages(const Processor& user, bool in_gpu, std::size_t bytes);

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }
  [[nodiscard]] std::byte* data() const { return bytes_.data(); }
  [[nodiscard]] const Processor& owner() const { return owner_; }

 private:
  Processor owner_;
  Mapping in_host_;
  DeviceBytes in_gpu_;
  std::span<std::byte> bytes_;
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

/// Loads a word, and acquires what was released before it. A real GPU's takes a copy.
inline std::uint32_t load_with(const Processor& processor, const std::uint32_t* word) {
  if (!processor.is_real_gpu()) return __atomic_load_n(word, __ATOMIC_ACQUIRE);
  std::uint32_t value = 0;
  copy_with(processor, &value, word, sizeof value);
  return value;
}

/// Stores a word that code on `processor` may be reading with load_setting().
void store_with(const Processor& processor, std::uint64_t* word, std::uint64_t value);

}  // namespace belfry::hal

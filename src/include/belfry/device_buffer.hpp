#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include <belfry/allocator.hpp>

namespace belfry {
inline namespace BELFRY_PLATFORM {

/// Owns an array that kernels use. Its elements are neither constructed nor cleared. Destroying it
/// does not wait for kernels, so do that only once those that use it have finished.
///
/// `Source` may be any standard allocator of T.
template <class T, class Source = Allocator<T>>
class DeviceBuffer {
  using Traits = std::allocator_traits<Source>;
  static_assert(std::is_same_v<typename Traits::pointer, T*>, "the allocator must give T*");
  static_assert(std::is_trivially_copyable_v<T>, "the host cannot construct objects on a GPU");

 public:
  DeviceBuffer() = default;
  /// From the default pool, on the current GPU.
  explicit DeviceBuffer(std::size_t count) : DeviceBuffer(count, Source()) {}
  /// From the default pool, on `device`. The current GPU stays as it is.
  DeviceBuffer(std::size_t count, int device) : DeviceBuffer(count, Source(device)) {}
  /// From a copy of `source`.
  DeviceBuffer(std::size_t count, const Source& source)
      : source_(source),
        data_(count == 0 ? nullptr : Traits::allocate(*source_, count)),
        size_(count) {}

  DeviceBuffer(DeviceBuffer&& other) noexcept { take(other); }
  DeviceBuffer& operator=(DeviceBuffer&& other) noexcept {
    if (this != &other) {
      reset();
      take(other);
    }
    return *this;
  }
  ~DeviceBuffer() { reset(); }

  /// Frees the array, and leaves the buffer empty.
  void reset() noexcept {
    if (data_ != nullptr) Traits::deallocate(*source_, data_, size_);
    data_ = nullptr;
    size_ = 0;
  }

  [[nodiscard]] T* data() const noexcept { return data_; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] std::size_t size_bytes() const noexcept { return size_ * sizeof(T); }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  /// The allocator's GPU, or -1 if the buffer was made without arguments.
  [[nodiscard]] int device() const { return source_ ? source_->device() : -1; }

 private:
  void take(DeviceBuffer& other) noexcept {
    // Constructed, because an allocator need not be assignable.
    if (other.source_) source_.emplace(*other.source_);
    if (!other.source_) source_.reset();
    data_ = std::exchange(other.data_, nullptr);
    size_ = std::exchange(other.size_, 0);
  }

  std::optional<Source> source_;
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

template <class Source>
DeviceBuffer(std::size_t, const Source&) -> DeviceBuffer<typename Source::value_type, Source>;

}  // namespace BELFRY_PLATFORM
}  // namespace belfry

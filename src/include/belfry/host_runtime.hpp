#pragma once

#include <cstddef>
#include <memory>

#include <belfry/detail/state.hpp>
#include <belfry/hal/gpu_calls.hpp>
#include <belfry/settings.hpp>
#include <belfry/stats.hpp>

namespace belfry {

namespace detail {
class Pe;
}

/// The part of Runtime that is the same on every GPU platform. Its calls are for host threads, and
/// the collective ones for one thread at a time.
class HostRuntime {
 public:
  static constexpr std::size_t default_alignment = 128;

  /// Collective. Joins the job that launched this process. `gpu` is null for a program without
  /// kernels. Throws Error if the settings are bad or there is no job to join; once the job is
  /// joined, a failure ends it with one message.
  HostRuntime(const Settings& settings, const hal::GpuCalls* gpu);
  /// A PE that somebody else has started and will finish.
  explicit HostRuntime(detail::Pe& pe);
  /// Collective. Completes all that was posted. Kernels that use the PE must have ended.
  ~HostRuntime();
  HostRuntime(const HostRuntime&) = delete;
  HostRuntime& operator=(const HostRuntime&) = delete;

  [[nodiscard]] int my_pe() const;
  [[nodiscard]] int n_pes() const;

  /// Collective, with equal arguments, and a barrier. Memory that the heap gives out for the first
  /// time is zeroed. Gives null for 0 bytes, and on every PE if there is no room.
  [[nodiscard]] void* allocate_bytes(std::size_t bytes, std::size_t alignment = default_alignment);
  template <class T>
  [[nodiscard]] T* allocate(std::size_t count) {
    constexpr std::size_t most = ~std::size_t{0};
    constexpr std::size_t alignment =
        alignof(T) > default_alignment ? alignof(T) : default_alignment;
    return static_cast<T*>(
        allocate_bytes(count > most / sizeof(T) ? most : count * sizeof(T), alignment));
  }
  /// Collective, and a barrier. Does nothing for null.
  void free(void* object);

  /// Ends every PE of the job with `status`.
  [[noreturn]] void exit(int status);

  /// The counts of this PE, host and kernels together.
  [[nodiscard]] Stats stats() const;

  [[nodiscard]] detail::Sided<detail::ContextState> default_context() const { return context_; }
  [[nodiscard]] detail::Pe& pe() const { return *pe_; }

 private:
  struct Job;
  std::unique_ptr<Job> job_;
  detail::Pe* pe_ = nullptr;
  detail::Sided<detail::ContextState> context_{};
};

}  // namespace belfry

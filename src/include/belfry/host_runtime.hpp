#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include <belfry/detail/state.hpp>
#include <belfry/hal/gpu/gpu_calls.hpp>
#include <belfry/rendezvous.hpp>
#include <belfry/settings.hpp>
#include <belfry/stats.hpp>
#include <belfry/team.hpp>

namespace belfry {

namespace detail {
class JoinedJob;
class Pe;
}  // namespace detail

/// These calls of Runtime are the same on every GPU platform. They are for host threads. Only one
/// thread at a time may make a collective call.
class HostRuntime {
 public:
  static constexpr std::size_t default_alignment = 128;

  /// As Runtime's constructors. `gpu` is null for a program without kernels.
  HostRuntime(const Settings& settings, const hal::GpuCalls* gpu);
  HostRuntime(const Settings& settings, const hal::GpuCalls* gpu, const Rendezvous& rendezvous);
  HostRuntime(const Settings& settings, const hal::GpuCalls* gpu, const Invitation& invitation);
  /// Collective. Starts the PE of a job that has been joined.
  explicit HostRuntime(std::unique_ptr<detail::JoinedJob> job);
  /// A PE that somebody else has started and will finish.
  explicit HostRuntime(detail::Pe& pe);
  /// Collective. Waits for the PE's kernels to end, and completes all that was posted.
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
    return static_cast<T*>(allocate_bytes(product(count, sizeof(T)), alignof(T) > default_alignment
                                                                         ? alignof(T)
                                                                         : default_alignment));
  }
  /// Like allocate_bytes(), for `count` objects of `size` bytes, which are always zeroed.
  [[nodiscard]] void* allocate_zeroed(std::size_t count, std::size_t size,
                                      std::size_t alignment = default_alignment);
  /// Collective, and a barrier, but otherwise as realloc().
  [[nodiscard]] void* reallocate(void* object, std::size_t bytes);
  /// Collective, and a barrier. Does nothing for null.
  void free(void* object);
  /// What Context::ptr() gives in a kernel, for the host to pass to one.
  [[nodiscard]] void* kernel_ptr(const void* object, int pe) const;

  /// Lets transfers use host or GPU memory as their local buffer in place, without staging. Not
  /// collective. Throws Error if it overlaps another such buffer, or if 256 are registered.
  void register_buffer(void* buffer, std::size_t bytes);
  /// Waits for the transfers that have been posted. Throws Error if no buffer starts there.
  void unregister_buffer(void* buffer);
  void unregister_buffers();

  /// Collective, and a barrier. Makes each PE's `buffer` a symmetric object, which other PEs reach
  /// through the NIC. It counts as a registered buffer. Throws Error on every PE if any cannot
  /// register its own, or if they differ in `bytes` or in their offset within a page.
  void register_symmetric(void* buffer, std::size_t bytes);
  /// Collective, and a barrier. Throws Error if no symmetric buffer starts there on any PE.
  void unregister_symmetric(void* buffer);

  // Teams. These are collective over the parent, or over the team that is destroyed.

  /// The PEs whose ranks in `parent` are `start`, `start + stride` and so on. Those left out get
  /// the invalid team. If the ranks are out of range or a member has no room for another team,
  /// every PE of the parent gets nothing.
  [[nodiscard]] std::optional<Team> split_strided(Team parent, int start, int stride, int size);
  /// Lays `parent` out in rows of `width` PEs, of which the last may be shorter. It fails as
  /// split_strided() does.
  [[nodiscard]] std::optional<TeamGrid> split_2d(Team parent, int width);
  /// Also destroys the host's contexts on it. Does nothing for the invalid or a predefined team.
  void destroy(Team team);
  /// Not collective. Holds OpenSHMEM's `num_contexts`, which starts at 0 and reserves nothing.
  void set_team_contexts(Team team, int contexts);
  [[nodiscard]] int team_contexts(Team team) const;

  /// Ends every PE of the job with `status`.
  [[noreturn]] void exit(int status);

  /// The counts of this PE, host and kernels together.
  [[nodiscard]] Stats stats() const;
  /// Starts them again from zero.
  void reset_stats();
  /// Writes them to standard error, as --stats does at the end.
  void print_stats() const;

  [[nodiscard]] detail::ContextHandle default_context() const { return context_; }
  [[nodiscard]] detail::Pe& pe() const { return *pe_; }

 private:
  /// One that overflows is more than any heap holds.
  static constexpr std::size_t product(std::size_t count, std::size_t size) {
    constexpr std::size_t most = ~std::size_t{0};
    return size != 0 && count > most / size ? most : count * size;
  }

  std::unique_ptr<detail::JoinedJob> job_;
  detail::Pe* pe_ = nullptr;
  detail::ContextHandle context_{};
};

}  // namespace belfry

#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <string_view>

#include <belfry/context.hpp>
#include <belfry/hal/base/error.hpp>
#include <belfry/hal/base/error_channel.hpp>
#include <belfry/settings.hpp>
#include <belfry/stats.hpp>

#include "hal/base/mapping.hpp"
#include "hal/base/scheduler.hpp"
#include "hal/nic/nic.hpp"
#include "src/bootstrap/bootstrap.hpp"
#include "src/runtime/memory/program_variables.hpp"
#include "src/runtime/memory/symmetric_heap.hpp"
#include "src/runtime/memory/user_buffers.hpp"
#include "src/runtime/side.hpp"
#include "src/runtime/teams/teams.hpp"
#include "src/runtime/topology.hpp"

namespace belfry::detail {

/// Everything that one PE owns. Calls marked collective throw hal::JobFailed if the job fails.
class Pe final : public hal::ErrorHandler {
 public:
  using NicMaker = std::function<std::unique_ptr<hal::Nic>(hal::ErrorSink)>;

  /// Nothing is shown to other PEs until start().
  Pe(Bootstrap& bootstrap, const Settings& settings, const Topology& topology,
     const NicMaker& make_nic);
  ~Pe() override;
  Pe(const Pe&) = delete;
  Pe& operator=(const Pe&) = delete;

  /// Collective.
  void start();
  /// Collective. Completes all that was posted, after which no PE touches this one.
  void finish();
  /// Stops its tasks, so that it no longer touches other PEs.
  void stop();

  [[nodiscard]] Placement placement() const { return topology_.placement; }
  [[nodiscard]] const Topology& topology() const { return topology_; }
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] hal::Nic& nic() const { return *nic_; }
  [[nodiscard]] std::size_t heap_capacity() const { return heap_.backing().capacity(); }
  [[nodiscard]] RegionPlan heap_for_kernels() const { return heap_.backing().plan(true); }
  [[nodiscard]] ContextHandle default_context() const;
  [[nodiscard]] Stats stats() const;
  void reset_stats() { earlier_stats_ += stats(); }
  // These two exist once the PE has started.
  [[nodiscard]] Teams& teams() const { return *teams_; }
  [[nodiscard]] UserBuffers& buffers() const { return *buffers_; }

  /// Completes what was posted, as the first half of a barrier, and then makes a collective call on
  /// the heap. A mistake in it ends the job.
  template <class Call>
  auto on_heap(Call call) {
    quiet_for_barrier<Thread>(Context(default_context()).state());
    try {
      return call(heap_);
    } catch (const Error& error) {
      fail(error.what());
    }
  }

  /// Announces a collective call of the host's. One that turns out not to be collective is no more
  /// than a quiet.
  [[nodiscard]] hal::Announced announce(CollectiveKind kind, Team team = Team::world(),
                                        bool collective = true, std::uint64_t first = 0,
                                        std::uint64_t second = 0, std::uint64_t third = 0) const;

  /// Ends the job, naming this PE. Returns only where the PEs share a process.
  void report(std::string_view cause);
  /// The same, but never returns.
  [[noreturn]] void fail(std::string_view cause);
  void raise(const hal::DeviceError& error) override;
  void run_out_of(hal::Supply supply) override;
  [[noreturn]] void exit(int status);
  /// Makes every wait of this PE give up.
  void set_error_word();

 private:
  void require_same_settings();
  void make_sides();
  void follow_heap();
  void watch_gpu();
  [[nodiscard]] hal::ErrorWords& error_words() const;

  Bootstrap* bootstrap_;
  Settings settings_;
  Topology topology_;
  hal::Mapping error_page_;
  std::unique_ptr<hal::Nic> nic_;
  SymmetricHeap heap_;
  std::unique_ptr<ProgramVariables> variables_;
  std::unique_ptr<Teams> teams_;
  std::unique_ptr<Side> kernels_;
  std::unique_ptr<Side> host_;
  std::unique_ptr<UserBuffers> buffers_;
  Stats earlier_stats_;
  std::array<std::atomic_flag, hal::supplies> warned_of_{};

  hal::Event stopped_;
  std::unique_ptr<hal::TaskHandle> gpu_watcher_;
};

}  // namespace belfry::detail

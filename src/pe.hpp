#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include <belfry/context.hpp>
#include <belfry/hal/alarm.hpp>
#include <belfry/settings.hpp>
#include <belfry/stats.hpp>

#include "hal/memory.hpp"
#include "hal/nic.hpp"
#include "hal/scheduler.hpp"
#include "src/bootstrap.hpp"
#include "src/heap/range_allocator.hpp"
#include "src/heap/symmetric_heap.hpp"
#include "src/side.hpp"
#include "src/topology.hpp"

namespace belfry::detail {

/// Everything that one PE owns. Calls marked collective throw hal::JobFailed if the job fails.
class Pe final : public hal::FaultHandler {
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
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] hal::Nic& nic() const { return *nic_; }
  [[nodiscard]] ContextHandle default_context() const;
  [[nodiscard]] Stats stats() const;

  // Collective.
  void* allocate(std::size_t bytes, std::size_t alignment);
  void free(void* object);

  /// Ends the job, naming this PE. Returns only where the PEs share a process.
  void report(std::string_view cause);
  void raise(const hal::Fault& fault) override;
  [[noreturn]] void exit(int status);
  /// Makes every wait of this PE give up.
  void set_error_word();

 private:
  [[noreturn]] void fail(std::string_view cause);
  void require_same_settings();
  void complete_posted() const;
  void watch_gpu();
  [[nodiscard]] hal::AlarmWords& alarm_words() const;

  Bootstrap* bootstrap_;
  Settings settings_;
  Topology topology_;
  hal::Mapping alarm_page_;
  std::unique_ptr<hal::Nic> nic_;
  SymmetricHeap heap_;
  std::atomic<std::size_t> heap_in_use_{0};
  RangeAllocator ranges_;
  std::optional<Side> host_;
  std::optional<Side> kernels_;

  hal::Event stopped_;
  std::unique_ptr<hal::TaskHandle> gpu_watcher_;
};

}  // namespace belfry::detail

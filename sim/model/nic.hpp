// The simulated NIC. Ordinarily a poster on the host's processor runs the model when it rings, and
// a task of the NIC's own serves real GPUs and packets. With a seed or a fault, that task runs all
// of the model, through an Explorer.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include <belfry/sim/options.hpp>

#include "hal/base/scheduler.hpp"
#include "hal/nic/nic.hpp"
#include "hal/nic/soft/scatter.hpp"
#include "sim/model/environment.hpp"
#include "sim/model/explorer.hpp"
#include "sim/model/requester.hpp"

namespace belfry::sim {

class Nic final : public hal::Nic {
 public:
  Nic(std::shared_ptr<Fabric> fabric, int pe, const Options& options, hal::ErrorSink report,
      std::unique_ptr<TraceHooks> trace_hooks = nullptr);
  ~Nic() override;
  Nic(const Nic&) = delete;
  Nic& operator=(const Nic&) = delete;

  [[nodiscard]] hal::NicTraits traits() const override;
  std::vector<std::byte> address() override;
  void set_peers(std::span<const std::byte> addresses) override;
  [[nodiscard]] hal::mlx5::AddressVector address_vector(int peer) const override;
  std::unique_ptr<hal::Registration> register_memory(const hal::Region& region) override;
  void view_gpu_memory(int peer, const hal::GpuView& view) override;
  std::unique_ptr<hal::QueueSet> create_queues(const hal::QueueRequest& request) override;
  void report_errors() override;
  void stop() override;

  /// As stop(), but any task may call it, since it does not wait for the step that is under way.
  void freeze();
  /// Fetches no WQE until resume(). It still answers its peers.
  void stall();
  void resume();
  /// Those of every queue that it has had.
  [[nodiscard]] Marks marks();
  /// A line for each fault whose WQE never came. Call it once the NIC has stopped.
  [[nodiscard]] std::vector<std::string> unstruck_faults() const;

 private:
  class Key;
  class Queues;
  struct alignas(64) Serving {
    std::mutex mutex;
    std::optional<hal::Scatter> scatter;  ///< For the queues that the task polls.
  };

  std::uint32_t take_numbers(std::uint32_t count);
  /// Readies the kernels that write to the GPU's memory, while none of the program's waits for
  /// them.
  void prepare_kernels(const hal::Processor& gpu);
  /// Task 0 does all the work but the polling of real GPUs' doorbells, which they share.
  void start_tasks(std::size_t count);
  hal::Scheduler::Duration work(std::size_t server, std::uint32_t& idle_polls);
  bool serve_queues(std::size_t server);
  /// Keeps the tasks away from `queues_`.
  [[nodiscard]] std::vector<std::unique_lock<std::mutex>> hold_servers();

  std::shared_ptr<Fabric> fabric_;
  std::optional<Audit> audit_;
  std::unique_ptr<TraceHooks> trace_hooks_;
  Environment environment_;
  std::optional<Explorer> explorer_;
  std::vector<std::uint32_t> targets_;  ///< Each PE's DCT.

  std::mutex mutex_;
  std::uint32_t next_number_ = PortState::first_qpn;
  std::optional<std::uint32_t> own_target_;
  std::vector<Queues*> queues_;
  Marks past_marks_;

  std::atomic<bool> polls_{false};
  std::vector<Serving> serving_;  ///< By task.
  std::vector<std::unique_ptr<hal::TaskHandle>> tasks_;
};

}  // namespace belfry::sim

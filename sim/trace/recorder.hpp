#pragma once

#include <functional>

#include <belfry/sim/options.hpp>

#include "hal/base/scheduler.hpp"
#include "sim/model/sender.hpp"
#include "sim/model/trace_hooks.hpp"
#include "sim/trace/record.hpp"

namespace belfry::sim::trace {

/// A trace's first record.
Record job_record(int n_pes, const Options& options);
Options options_of(const Record& job);

std::uint64_t bits_of(const hal::Access& access);
hal::Access access_of(std::uint64_t bits);

/// Turns what one PE's NIC does into records. The last, when it is destroyed, is the PE's end.
class Recorder final : public TraceHooks {
 public:
  using Sink = std::function<void(const Record&)>;

  Recorder(int pe, Sink sink);
  ~Recorder() override;
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  void key_added(std::uint32_t key, const hal::Region& region) override;
  void key_set(std::uint32_t key, std::uint64_t address, std::uint64_t bytes,
               const hal::Access& access, std::uint32_t domain) override;
  void key_removed(std::uint32_t key) override;
  void target_created(std::uint32_t qpn) override;
  void queues_created(std::uint32_t first_qpn, const hal::QueueRequest& request) override;
  void queue_connected(std::uint32_t qpn, Lid peer, std::uint32_t peer_qpn) override;
  void queues_destroyed(std::uint32_t first_qpn) override;
  void rung(std::uint32_t qpn, std::uint64_t doorbell, std::uint32_t record) override;
  void fetched(std::uint32_t qpn, std::uint64_t wqebb, std::span<const std::byte> wqe,
               hal::Syndrome injected) override;
  void answered(std::uint64_t wqebb, const Request& request, const Response& response,
                std::span<const std::byte> data) override;
  void completed(std::uint32_t qpn, std::uint64_t wqebb, const hal::mlx5::Cqe* cqe) override;
  void halted(std::uint32_t qpn, std::string_view mistake) override;
  void struck(std::string_view fault) override;

  // Only a virtual device has these.
  void port_opened(std::uint64_t process, std::uint32_t device, const Options& options);
  /// For a NIC that is never destroyed.
  void ended();
  void queue_started(const hal::QueuePair& pair, const Sender::Setup& setup);
  void queue_changed(std::uint32_t qpn, const QueueEntry& entry, const Sender::Path& path);

 private:
  void emit(Kind kind, std::span<const std::byte> data, auto... values);

  int pe_;
  Sink sink_;
  hal::Scheduler* clock_ = &hal::scheduler();
};

}  // namespace belfry::sim::trace

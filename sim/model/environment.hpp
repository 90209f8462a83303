#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <vector>

#include <belfry/sim/options.hpp>

#include "hal/nic/nic.hpp"
#include "sim/model/audit.hpp"
#include "sim/model/fabric.hpp"
#include "sim/model/port.hpp"
#include "sim/model/trace_hooks.hpp"

namespace belfry::sim {

class CompletionQueue;
class Explorer;

struct RecordedAnswer {
  Response response;
  std::span<const std::byte> data;  ///< A read's.
};

/// What all the queues of one NIC share.
struct Environment {
  Options options;
  Lid lid;
  Fabric* fabric;
  Port* port;
  Audit* audit;  ///< Null unless the options ask for it.
  hal::ErrorSink report;
  /// Whether `report` hears of error completions too, which software can see for itself.
  bool reports_completions = true;
  /// Some writes take a much longer way than the others. It needs an explorer.
  bool adaptive_routing = false;
  /// What the explorer draws from if the options have no seed, which would also let it reorder.
  std::uint64_t delay_seed = 0;
  TraceHooks* trace_hooks = nullptr;
  /// In the replay of a virtual device's trace: what the next packet gets in place of a responder.
  const RecordedAnswer* recorded_answer = nullptr;
  /// Those that a WAIT may name, by number.
  std::map<std::uint32_t, const CompletionQueue*> completion_queues{};
  /// Null unless there is a seed or a fault.
  Explorer* explorer = nullptr;
  /// Doorbells are noted, but no WQE is fetched.
  std::atomic<bool> stalled{false};
  /// No more steps are taken, not even for WQEs in flight.
  std::atomic<bool> frozen{false};
  /// The queues that cannot go on until a frame is answered or freed.
  std::atomic<std::uint32_t> waiting_queues{0};
  /// Frames that were in flight when their queue stopped. Each is free once it is answered.
  std::vector<Frame*> abandoned_frames{};
  std::mutex abandoned_mutex{};
  /// The cause of the latest error completion. It is here before software can see the CQE.
  std::string error_cause{};
  std::mutex error_mutex{};
};

}  // namespace belfry::sim

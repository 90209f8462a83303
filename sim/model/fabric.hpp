// The wires between simulated NICs. The NICs of one process share one Fabric.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "hal/base/mapping.hpp"
#include "sim/model/packet.hpp"
#include "sim/model/port.hpp"

namespace belfry::sim {

/// Knows the ports of a fabric that processes join and leave as they please.
class Directory {
 public:
  virtual ~Directory() = default;
  /// Has no descriptor unless the port has joined.
  [[nodiscard]] virtual hal::SharedName look_up(Lid lid) const = 0;
  [[nodiscard]] virtual bool is_alive(Lid lid) const = 0;
};

class Fabric {
 public:
  enum class Reach : std::uint8_t { one_process, one_host };

  Fabric(int ports, Reach reach);
  /// The ports are not a job's PEs, and each answers for itself, since it may have gone.
  explicit Fabric(const Directory& directory);

  /// What messages call a port.
  [[nodiscard]] std::string name_of(Lid lid) const;
  /// As it does if it has a directory.
  void name_ports_by_lid() { named_by_lid_ = true; }
  /// Whether a requester of this process may run the port's responder.
  [[nodiscard]] bool may_answer_for(const Port& port) const {
    return directory_ == nullptr || port.in_this_process();
  }

  [[nodiscard]] Reach reach() const { return reach_; }
  [[nodiscard]] int size() const { return static_cast<int>(entries_.size()); }

  /// Makes the port of a NIC of this process.
  Port& create(Lid lid);
  /// Notes where another process keeps a port. It is mapped when first needed.
  void introduce(Lid lid, hal::SharedName name);
  /// Null if there is no such port.
  Port* find(Lid lid);

  /// Takes one of the port's frames, to be filled in. Null if all are in flight.
  static Frame* take_frame(Port& from);
  static void send(Frame& frame, Port& to);
  /// Answers the frames that have been sent to `lid`. Gives whether there were any.
  bool serve(Lid lid);
  /// Answers, as unheard, the frames that `from` has sent to ports that have gone.
  void return_lost_frames(Port& from);

 private:
  struct Entry {
    std::atomic<Port*> ready{nullptr};
    std::unique_ptr<Port> port;
    hal::SharedName name;
    std::optional<hal::Scheduler::Duration> unmappable_since;
  };

  static void serve_caller(Port& port, Lid lid, Port& caller);

  Reach reach_;
  const Directory* directory_ = nullptr;
  bool named_by_lid_ = directory_ != nullptr;
  std::mutex mutex_;
  std::vector<Entry> entries_;
};

}  // namespace belfry::sim

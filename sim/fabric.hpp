// The wires between simulated NICs. The NICs of one process share one Fabric.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "hal/memory.hpp"
#include "sim/packet.hpp"
#include "sim/port.hpp"

namespace belfry::sim {

class Fabric {
 public:
  enum class Reach : std::uint8_t { one_process, one_host };

  Fabric(int ports, Reach reach);

  [[nodiscard]] Reach reach() const { return reach_; }
  [[nodiscard]] int size() const { return static_cast<int>(slots_.size()); }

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

 private:
  struct Slot {
    std::atomic<Port*> ready{nullptr};
    std::unique_ptr<Port> port;
    hal::SharedName name;
  };

  static void serve_caller(Port& port, Lid lid, Port& caller);

  Reach reach_;
  std::mutex mutex_;
  std::vector<Slot> slots_;
};

}  // namespace belfry::sim

#include "sim/model/fabric.hpp"

#include <fmt/core.h>

#include <bit>

#include <belfry/hal/base/error.hpp>

#include "hal/base/scheduler.hpp"
#include "sim/model/responder.hpp"

namespace belfry::sim {
namespace {

std::size_t checked_size(int ports) {
  if (ports < 1 || static_cast<std::size_t>(ports) >= PortState::max_ports) {
    throw Error(
        fmt::format("the simulator takes 1 to {} PEs, not {}", PortState::max_ports - 1, ports));
  }
  return ports;
}

}  // namespace

Fabric::Fabric(int ports, Reach reach) : reach_(reach), entries_(checked_size(ports)) {}

Fabric::Fabric(const Directory& directory)
    : reach_(Reach::one_host), directory_(&directory), entries_(PortState::max_ports - 1) {}

std::string Fabric::name_of(Lid lid) const {
  return named_by_lid_ ? fmt::format("LID {}", lid) : fmt::format("PE {}", lid - 1);
}

Port& Fabric::create(Lid lid) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = entries_.at(lid - 1);
  entry.port = std::make_unique<Port>(
      hal::Mapping::create(sizeof(PortState), /*shared=*/reach_ == Reach::one_host), true);
  entry.ready = entry.port.get();
  return *entry.port;
}

void Fabric::introduce(Lid lid, hal::SharedName name) {
  if (reach_ == Reach::one_process) return;
  const std::scoped_lock lock(mutex_);
  entries_.at(lid - 1).name = name;
}

Port* Fabric::find(Lid lid) {
  if (lid == 0 || lid > entries_.size()) return nullptr;
  Entry& entry = entries_[lid - 1];
  if (Port* port = entry.ready.load(std::memory_order_acquire)) return port;

  const std::scoped_lock lock(mutex_);
  if (directory_ != nullptr) {
    if (!directory_->is_alive(lid)) return nullptr;
    entry.name = directory_->look_up(lid);
  }
  if (!entry.port && entry.name.descriptor >= 0) {
    try {
      entry.port =
          std::make_unique<Port>(hal::Mapping::attach(entry.name, 0, sizeof(PortState)), false);
    } catch (const Error&) {
      if (directory_ == nullptr) throw;
      // A dying process loses its memory some time before it is seen to be dead.
      const auto now = hal::scheduler().now();
      if (!entry.unmappable_since) entry.unmappable_since = now;
      if (now - *entry.unmappable_since > std::chrono::seconds{10}) throw;
    }
    entry.ready = entry.port.get();
  }
  return entry.port.get();
}

Frame* Fabric::take_frame(Port& from) {
  for (Frame& frame : from.state().frames) {
    std::uint32_t expected = Frame::unused;
    if (frame.holder.compare_exchange_strong(expected, Frame::filling)) return &frame;
  }
  return nullptr;
}

void Fabric::send(Frame& frame, Port& to) {
  const Lid from = frame.request.from;
  frame.holder = frame.request.to;
  to.state().callers.at(from / 64) |= std::uint64_t{1} << (from % 64);
  hal::scheduler().notify(to.state().work);
}

bool Fabric::serve(Lid lid) {
  Port& port = *find(lid);
  bool called = false;
  for (std::size_t word = 0; word <= entries_.size() / 64; ++word) {
    std::atomic<std::uint64_t>& callers = port.state().callers.at(word);
    if (callers.load(std::memory_order_relaxed) == 0) continue;
    for (std::uint64_t bits = callers.exchange(0); bits != 0; bits &= bits - 1) {
      const auto from = static_cast<Lid>(word * 64 + std::countr_zero(bits));
      if (Port* caller = find(from)) {
        serve_caller(port, lid, *caller);
        called = true;
      } else if (directory_ != nullptr && directory_->is_alive(from)) {
        callers |= std::uint64_t{1} << (from % 64);
      }
    }
  }
  return called;
}

void Fabric::return_lost_frames(Port& from) {
  if (directory_ == nullptr) return;
  for (Frame& frame : from.state().frames) {
    const std::uint32_t holder = frame.holder;
    if (holder == Frame::unused || holder >= Frame::filling) continue;
    if (directory_->is_alive(static_cast<Lid>(holder))) continue;
    entries_.at(holder - 1).ready = nullptr;
    // It may have answered with its last breath.
    if (frame.holder != holder) continue;
    frame.response = {Refusal::no_such_port};
    frame.holder = Frame::answered;
  }
}

void Fabric::serve_caller(Port& port, Lid lid, Port& caller) {
  for (Frame& frame : caller.state().frames) {
    if (frame.holder != lid) continue;
    // The port's own process reaches all its memory, so there is always an answer.
    frame.response = respond(port, frame.request, {.bytes = frame.payload.data()})
                         .value_or(Response{Refusal::unknown_key});
    frame.holder = Frame::answered;
  }
  hal::scheduler().notify(caller.state().work);
}

}  // namespace belfry::sim

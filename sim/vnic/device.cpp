#include "sim/vnic/device.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <utility>

#include "sim/vnic/gpu_memory.hpp"
#include "sim/vnic/port_tables.hpp"
#include "sim/vnic/queue_pair.hpp"
#include "sim/vnic/uar.hpp"

namespace belfry::sim::vnic {

using namespace std::chrono_literals;

void complain(std::string_view line) {
  std::fputs(fmt::format("belfry vnic: {}\n", line).c_str(), stderr);
}

std::uint32_t Context::next_handle() const {
  const std::uint32_t handle = device_->next_handle();
  if (handle >= limits::objects) refuse(ENOMEM, "the process has made {} objects", handle);
  return handle;
}

std::uint32_t Context::add(std::shared_ptr<Object> object) {
  const std::uint32_t handle = next_handle();
  if (auto* uar = dynamic_cast<Uar*>(object.get())) uars_.push_back(uar);
  if (auto* queue = dynamic_cast<Srq*>(object.get())) shared_queues_.push_back(queue);
  if (auto* queue_pair = dynamic_cast<Qp*>(object.get())) queue_pairs_.push_back(queue_pair);
  if (auto* queue = dynamic_cast<Cq*>(object.get())) completion_queues_.push_back(queue);
  objects_[handle] = std::move(object);
  device_->take_handle();
  return handle;
}

void Context::erase(std::uint64_t handle) {
  const Object* object = objects_.at(handle).get();
  std::erase(uars_, object);
  std::erase(queue_pairs_, object);
  std::erase(shared_queues_, object);
  std::erase(completion_queues_, object);
  objects_.erase(handle);
}

bool Context::step() {
  bool news = false;
  bool armed = false;
  for (Uar* uar : uars_) {
    news = uar->step() || news;
    armed = uar->take_arm_doorbell() || armed;
  }
  for (Object* queue_pair : queue_pairs_) news = queue_pair->step() || news;
  news = device_->explore() || news;
  // Whoever comes first gets the free frames, so they take turns at it.
  if (news && !queue_pairs_.empty()) std::ranges::rotate(queue_pairs_, queue_pairs_.begin() + 1);
  for (Srq* queue : shared_queues_) queue->step();
  for (Cq* queue : completion_queues_) {
    if (armed) queue->take_arm_doorbell();
    news = queue->step() || news;
  }
  return news || armed;
}

void Context::inject(Fault::Kind fault) {
  for (const auto& [handle, object] : objects_) {
    if (fault == Fault::Kind::revoke) {
      object->revoke_remote_access();
    } else if (auto* queue_pair = dynamic_cast<Qp*>(object.get())) {
      queue_pair->fail();
    }
  }
}

Device::Device(const Options& options, Lid lid, const Directory& directory, UserMemory& memory,
               std::uint32_t index, trace::Recorder::Sink trace)
    : options_(options),
      index_(index),
      memory_(&memory),
      fabric_(directory),
      environment_{
          .options = {.roce = options.roce,
                      .wire = options.wire,
                      .seed =
                          options.adaptive_routing ? std::optional(options.seed) : std::nullopt},
          .lid = lid,
          .fabric = &fabric_,
          .port = &fabric_.create(lid),
          .audit = nullptr,
          .report =
              [lid](const std::string& cause) { complain(fmt::format("LID {}: {}", lid, cause)); },
          .reports_completions = options.explain,
          .adaptive_routing = options.adaptive_routing,
          .delay_seed = options.seed} {
  if (trace) {
    environment_.trace_hooks = &recorder_.emplace(lid - 1, std::move(trace));
    port().trace_indirect_keys(environment_.trace_hooks);
    recorder_->port_opened(getpid(), index, environment_.options);
  }
  std::erase_if(options_.faults, [&](Fault fault) {
    if (strikes_objects(fault)) return false;
    fault.pe = lid - 1;  // What the injector takes its NIC for.
    environment_.options.faults.push_back(fault);
    return true;
  });
  if (options.adaptive_routing || !environment_.options.faults.empty())
    environment_.explorer = &explorer_.emplace(environment_);
}

void Device::close(const Context& context) {
  contexts_.remove_if([&](const Context& other) { return &other == &context; });
}

bool Device::step() {
  if (const auto now = hal::scheduler().now(); now >= next_roll_call_) {
    fabric_.return_lost_frames(port());
    next_roll_call_ = now + 100ms;
  }
  bool news = fabric_.serve(lid());
  for (Context& context : contexts_) news = context.step() || news;
  std::erase_if(options_.faults, [&](const Fault& fault) {
    const bool due = wqes_ + 1 >= fault.wqe;
    if (due) inject(fault.kind);
    return due;
  });
  if (port().state().link_down && !std::exchange(link_loss_announced_, true)) {
    for (const Context& context : contexts_)
      Events{context.async_events, only_port}.raise(IBV_EVENT_PORT_ERR);
  }
  return news;
}

bool Device::explore() {
  if (!explorer_) return false;
  hal::Scheduler::Duration idle_for{};
  while (idle_for.count() == 0) idle_for = explorer_->run();
  return idle_for != hal::Scheduler::forever;
}

bool Device::needs_polling() const { return !std::ranges::all_of(contexts_, &Context::is_empty); }

void Device::inject(Fault::Kind fault) {
  if (!strikes_objects({.kind = fault}) && fault != Fault::Kind::link_down &&
      fault != Fault::Kind::kill) {
    refuse(EINVAL, "the fault {} needs a WQE to strike at; give it to --fault",
           hal::name_of(fault));
  }
  if (recorder_) recorder_->struck(hal::name_of(fault));
  if (fault == Fault::Kind::kill) {
    std::raise(SIGKILL);
  } else if (fault == Fault::Kind::link_down) {
    port().state().link_down = true;
  } else {
    for (Context& context : contexts_) context.inject(fault);
  }
}

void Device::finish() {
  if (recorder_) recorder_->ended();
  if (wqes_ == 0) return;
  const GpuCopies copied = gpu_copies();
  log(fmt::format("{} WQEs in all, with {} copies from GPU memory and {} to it", wqes_,
                  copied.from_gpu, copied.to_gpu));
}

void Device::explain(std::string_view line) const {
  if (options_.explain) complain(fmt::format("LID {}: {}", lid(), line));
}

void Device::log(std::string_view line) const {
  if (options_.log) complain(fmt::format("LID {}: {}", lid(), line));
}

std::uint32_t Device::take_queue_number() {
  if (queue_pairs_ == limits::queue_pairs)
    refuse(ENOMEM, "all {} queue pairs are in use", queue_pairs_);
  ++queue_pairs_;
  PortState& state = port().state();
  for (;;) {
    const auto number =
        static_cast<std::uint32_t>(PortState::first_qpn + next_queue_++ % state.queues.size());
    if (state.queue(number)->load().state != QueueState::absent) continue;
    *state.queue(number) = {QueueState::unconnected, 0, 0};
    return number;
  }
}

void Device::return_queue_number(std::uint32_t number) {
  *port().state().queue(number) = {QueueState::absent, 0, 0};
  --queue_pairs_;
}

void Device::take_device_memory(std::uint64_t bytes) {
  if (bytes > limits::device_memory - device_memory_)
    refuse(ENOMEM, "only {} bytes of device memory are left",
           limits::device_memory - device_memory_);
  device_memory_ += bytes;
}

void Device::count_pinned(std::uint64_t pages) {
  if (options_.memlock && memory_->pinned_pages + pages > *options_.memlock / hal::page_bytes()) {
    refuse(ENOMEM, "pinning {} more pages would pass the memlock limit of {} bytes", pages,
           *options_.memlock);
  }
  memory_->pinned_pages += pages;
}

}  // namespace belfry::sim::vnic

#include "sim/vnic/device.hpp"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <utility>

#include "sim/vnic/port_tables.hpp"
#include "sim/vnic/queue_pair.hpp"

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
  if (auto* uar = dynamic_cast<Uar*>(object.get())) {
    if (uars_.size() == limits::uar_pages)
      refuse(ENOMEM, "all {} UAR pages are in use", uars_.size());
    uars_.push_back(uar);
  }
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
  std::erase(completion_queues_, object);
  objects_.erase(handle);
}

void* Context::map(std::uint64_t offset, std::size_t bytes) const {
  if (bytes != hal::page_bytes() || offset % hal::page_bytes() != 0) {
    refuse(EINVAL, "{} bytes at offset {:#x} are not a UAR page", bytes, offset);
  }
  return get_numbered<Uar>(offset / hal::page_bytes())->map();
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
  for (Cq* queue : completion_queues_) {
    if (armed) queue->take_arm_doorbell();
    news = queue->step() || news;
  }
  return news || armed;
}

void Context::inject(Fault::Kind fault) {
  for (const auto& [handle, object] : objects_) {
    if (fault == Fault::Kind::revoke) {
      if (auto* key = dynamic_cast<Key*>(object.get())) key->revoke_remote_access();
    } else if (auto* queue_pair = dynamic_cast<Qp*>(object.get())) {
      queue_pair->fail();
    }
  }
}

Device::Device(const Options& options, Lid lid, const Directory& directory, UserMemory& memory)
    : options_(options),
      memory_(&memory),
      fabric_(directory),
      environment_{
          .options = {.roce = options.roce,
                      .seed = options.adaptive_routing ? std::optional<std::uint64_t>(1)
                                                       : std::nullopt},
          .lid = lid,
          .fabric = &fabric_,
          .port = &fabric_.create(lid),
          .audit = nullptr,
          .report =
              [lid](const std::string& cause) { complain(fmt::format("LID {}: {}", lid, cause)); },
          .reports_completions = options.explain,
          .adaptive_routing = options.adaptive_routing} {
  if (options.adaptive_routing) environment_.explorer = &explorer_.emplace(environment_);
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
  for (Context& context : contexts_) context.inject(fault);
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
    if (state.queue(number)->load().state == QueueState::absent) return number;
  }
}

void Device::count_pinned(std::uint64_t pages) {
  if (options_.memlock && pinned_pages_ + pages > *options_.memlock / hal::page_bytes()) {
    refuse(ENOMEM, "pinning {} more pages would pass the memlock limit of {} bytes", pages,
           *options_.memlock);
  }
  pinned_pages_ += pages;
}

}  // namespace belfry::sim::vnic

// One process's virtual device, and the contexts in which software has opened it. Nothing here
// locks or starts a thread: whoever owns the device calls one thing at a time, and step() often.
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string_view>

#include "sim/model/environment.hpp"
#include "sim/model/explorer.hpp"
#include "sim/model/fabric.hpp"
#include "sim/trace/recorder.hpp"
#include "sim/vnic/device_file.hpp"
#include "sim/vnic/objects.hpp"
#include "sim/vnic/options.hpp"
#include "sim/vnic/process_memory.hpp"
#include "sim/vnic/refusal.hpp"

namespace belfry::sim::vnic {

class Uar;

/// The objects that one descriptor of the device names by handle.
class Context {
 public:
  explicit Context(Device& device) : device_(&device) {}

  [[nodiscard]] Device& device() const { return *device_; }
  [[nodiscard]] const std::shared_ptr<DeviceFile>& file() const { return file_; }

  /// The firmware's number for an object differs from the kernel's handle, as on a real device.
  static constexpr std::uint32_t number_of(std::uint32_t handle) { return handle + 0x40; }
  [[nodiscard]] std::uint32_t next_handle() const;
  /// Gives it next_handle().
  std::uint32_t add(std::shared_ptr<Object> object);

  template <class T>
  [[nodiscard]] std::shared_ptr<T> find(std::uint64_t handle) const {
    const auto found = objects_.find(handle);
    return found != objects_.end() ? std::dynamic_pointer_cast<T>(found->second) : nullptr;
  }
  template <class T>
  [[nodiscard]] std::shared_ptr<T> get(std::uint64_t handle) const {
    if (auto object = find<T>(handle)) return object;
    refuse(EINVAL, "no {} has handle {}", T::kind, handle);
  }
  template <class T>
  [[nodiscard]] std::shared_ptr<T> get_numbered(std::uint64_t number) const {
    if (auto object = find<T>(number - number_of(0))) return object;
    refuse(EINVAL, "no {} has number {:#x}", T::kind, number);
  }
  /// Refuses if another object depends on it. It lives until the caller lets go.
  template <class T>
  std::shared_ptr<T> remove(std::uint64_t handle, bool by_devx = false) {
    auto object = get<T>(handle);
    if (object->made_by_devx != by_devx)
      refuse(EINVAL, "{} {} must be destroyed by the interface that made it", T::kind, handle);
    if (object.use_count() > 2) refuse(EBUSY, "{} {} is still in use", T::kind, handle);
    erase(handle);
    return object;
  }

  bool step();
  void inject(Fault::Kind fault);
  [[nodiscard]] bool is_empty() const { return objects_.empty(); }

  /// Null until software has sent the command that sets a context up.
  std::shared_ptr<Channel> async_events;
  bool devx = false;
  /// Completion channels, by the descriptor that software was given.
  std::map<int, std::shared_ptr<Channel>> channels;
  std::map<int, std::shared_ptr<DevxChannel>> devx_channels;

 private:
  void erase(std::uint64_t handle);

  Device* device_;
  std::shared_ptr<DeviceFile> file_ = std::make_shared<DeviceFile>();

  std::map<std::uint64_t, std::shared_ptr<Object>> objects_;
  // Those that step, in the order in which they must.
  std::vector<Uar*> uars_;
  std::vector<Object*> queue_pairs_;
  std::vector<Srq*> shared_queues_;
  std::vector<Cq*> completion_queues_;
};

class Device {
 public:
  /// It is mlx5_`index`. Every fault of the options is for it. `trace` may be empty.
  Device(const Options& options, Lid lid, const Directory& directory, UserMemory& memory,
         std::uint32_t index = 0, trace::Recorder::Sink trace = {});

  Context& open() { return contexts_.emplace_back(*this); }
  /// Destroys whatever software has left in it.
  void close(const Context& context);

  /// Takes doorbells, answers peers and goes on with waiting queues. Gives whether there was news.
  bool step();
  /// Under adaptive routing or a fault, takes the WQEs as far as they can go. Gives whether any is
  /// delayed.
  bool explore();
  /// Whether software could store to a doorbell, which nothing but step() would notice.
  [[nodiscard]] bool needs_polling() const;
  /// Refuses a fault that needs a WQE to strike at.
  void inject(Fault::Kind fault);
  /// The process is exiting. Sums up, and ends its part of the trace.
  void finish();
  // These two print the line if the options ask for its kind.
  void explain(std::string_view line) const;
  void log(std::string_view line) const;

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] Lid lid() const { return environment_.lid; }
  [[nodiscard]] std::uint32_t index() const { return index_; }
  [[nodiscard]] bool is_up() const { return !options_.port_down && !port().state().link_down; }
  /// Null unless there is a trace.
  [[nodiscard]] trace::Recorder* recorder() { return recorder_ ? &*recorder_ : nullptr; }
  [[nodiscard]] ibv_mtu active_mtu() const { return options_.roce ? IBV_MTU_1024 : IBV_MTU_4096; }
  [[nodiscard]] Port& port() const { return *environment_.port; }
  [[nodiscard]] Environment& environment() { return environment_; }
  [[nodiscard]] UserMemory& memory() const { return *memory_; }

  /// Its entry in the port is unconnected until it is returned.
  std::uint32_t take_queue_number();
  void return_queue_number(std::uint32_t number);

  /// Handles, and so the numbers of protection domains, differ between contexts.
  [[nodiscard]] std::uint32_t next_handle() const { return next_handle_; }
  void take_handle() { ++next_handle_; }
  void count_pinned(std::uint64_t pages);
  void count_unpinned(std::uint64_t pages) { memory_->pinned_pages -= pages; }
  void take_device_memory(std::uint64_t bytes);
  void return_device_memory(std::uint64_t bytes) { device_memory_ -= bytes; }
  /// The domain that the process has opened by this file, if it still has it.
  [[nodiscard]] std::weak_ptr<XrcDestinations>& xrc_domain(const FileIdentity& file) {
    return xrc_domains_[file];
  }
  [[nodiscard]] std::uint64_t wqes() const { return wqes_; }
  void count_wqes(std::uint64_t wqes) { wqes_ += wqes; }

 private:
  Options options_;
  std::uint32_t index_;
  UserMemory* memory_;
  std::optional<trace::Recorder> recorder_;
  Fabric fabric_;
  Environment environment_;
  std::optional<Explorer> explorer_;  ///< Under adaptive routing or a fault.
  std::uint32_t queue_pairs_ = 0;
  std::uint32_t next_queue_ = 0;
  std::uint32_t next_handle_ = 1;
  std::uint64_t device_memory_ = 0;
  std::map<FileIdentity, std::weak_ptr<XrcDestinations>> xrc_domains_;
  std::uint64_t wqes_ = 0;
  bool link_loss_announced_ = false;
  hal::Scheduler::Duration next_roll_call_{};
  std::list<Context> contexts_;
};

/// Prints "belfry vnic: LINE" on standard error.
void complain(std::string_view line);

}  // namespace belfry::sim::vnic

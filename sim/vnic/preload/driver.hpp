// All that the kernel would keep for this process, and the threads that keep it going.
#pragma once

#include <unistd.h>

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "sim/trace/file.hpp"
#include "sim/vnic/cm/manager.hpp"
#include "sim/vnic/device.hpp"
#include "sim/vnic/roster.hpp"

namespace belfry::sim::vnic {

/// It is never destroyed. Its calls throw Refused where the system call would fail.
class Driver {
 public:
  Driver(std::string folder, Options options);

  // These two give a new descriptor.
  int open_device(std::uint32_t index);
  int open_rdma_cm();
  /// If the descriptor is a copy of a device's, makes it work as that does and gives the device.
  std::optional<std::uint32_t> adopt(int descriptor, const FileIdentity& file);
  void close(int descriptor);

  /// Runs `body` between two steps, so that doorbells rung before a command come before it and what
  /// it causes is done when it returns.
  void with_context(int descriptor, const std::function<void(Context&)>& body);
  /// Does not wait for an event.
  void run_cm_command(int descriptor, std::span<const std::byte> command);
  /// Strikes every device that the process has opened.
  void inject(std::string_view faults);

  void note_uar_page(const void* page);
  [[nodiscard]] bool is_in_uar_page(const void* address);

  [[nodiscard]] bool is_own_process() const { return getpid() == process_; }
  /// Lets a peer's packet that is being served get its answer, and sums up.
  void settle();

 private:
  struct OpenContext {
    std::shared_ptr<Context> context;  ///< Closed when its last descriptor is.
    FileIdentity file;
  };

  Device& device(std::uint32_t index);
  void start_thread(const char* name, std::function<void()> body);
  void run(Device& device);
  void run_cm();

  pid_t process_ = getpid();
  std::string folder_;
  Options options_;
  std::mutex mutex_;
  ProcessMemory memory_;
  Roster roster_;
  std::shared_ptr<trace::Writer> trace_;          ///< Null once the process is exiting.
  std::vector<std::unique_ptr<Device>> devices_;  ///< Each is made when it is first opened.
  std::map<int, OpenContext> contexts_;
  std::set<std::uintptr_t> uar_pages_;  ///< Their addresses, divided by their size.
  std::optional<cm::Manager> manager_;
  std::map<int, cm::EventQueue*> event_queues_;
  hal::Descriptor cm_wakeup_;  ///< A command may have set a time-out.
  std::vector<std::unique_ptr<hal::TaskHandle>> threads_;
};

}  // namespace belfry::sim::vnic

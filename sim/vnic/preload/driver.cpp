#include "sim/vnic/preload/driver.hpp"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "hal/base/text.hpp"
#include "sim/vnic/gpu_memory.hpp"
#include "sim/vnic/port_tables.hpp"

namespace belfry::sim::vnic {
namespace {

using namespace std::chrono_literals;

/// The rank that a launcher has given this process.
std::optional<int> launched_rank() {
  for (const char* variable :
       {"BELFRY_RANK", "RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"}) {
    const char* value = std::getenv(variable);
    if (const auto rank = text::parse_count(value != nullptr ? value : ""))
      return static_cast<int>(*rank);
  }
  return std::nullopt;
}

template <class Map>
auto& opened_as(Map& files, int descriptor) {
  const auto found = files.find(descriptor);
  if (found == files.end()) refuse(EACCES, "descriptor {} is another process's", descriptor);
  return found->second;
}

}  // namespace

Driver::Driver(std::string folder, Options options)
    : folder_(std::move(folder)),
      options_(std::move(options)),
      roster_(folder_),
      trace_(options_.trace.empty() ? nullptr : trace::Writer::join(options_.trace)),
      devices_(limits::devices) {}

Device& Driver::device(std::uint32_t index) {
  std::unique_ptr<Device>& device = devices_.at(index);
  if (device) return *device;
  const Lid lid = roster_.join();
  Options options = options_;
  options.keep_faults_of(launched_rank().value_or(lid - 1));
  trace::Recorder::Sink sink;
  if (trace_) {
    sink = [this](const trace::Record& record) {
      if (trace_) trace_->append(record);
    };
  }
  device = std::make_unique<Device>(options, lid, roster_, memory_, index, std::move(sink));
  roster_.publish(lid, device->port().name());
  start_thread("belfry-vnic", [this, started = device.get()] { run(*started); });
  return *device;
}

void Driver::start_thread(const char* name, std::function<void()> body) {
  // The program's signals are for the program's threads.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const auto restore = [](const sigset_t* mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); };
  const std::unique_ptr<const sigset_t, decltype(restore)> restorer(&before);
  threads_.push_back(hal::scheduler().spawn(name, {}, [work = std::move(body)] {
    try {
      work();
    } catch (const GpuGone&) {
      return;
    } catch (const std::exception& error) {
      complain(error.what());
      std::abort();
    }
  }));
}

int Driver::open_device(std::uint32_t index) {
  const std::scoped_lock lock(mutex_);
  const std::shared_ptr<Context> context(
      &device(index).open(), [](const Context* closed) { closed->device().close(*closed); });
  const int descriptor = context->file()->hand_out();
  contexts_[descriptor] = {context, memory_.identify(descriptor)};
  return descriptor;
}

int Driver::open_rdma_cm() {
  const std::scoped_lock lock(mutex_);
  if (!manager_) {
    cm_wakeup_ = hal::Descriptor(
        hal::checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "start the connection manager"));
    const auto with_lid = [this](Lid lid) {
      const auto found = std::ranges::find_if(
          devices_, [&](const auto& each) { return each && each->lid() == lid; });
      return found != devices_.end() ? found->get() : nullptr;
    };
    manager_.emplace(folder_ + "/rdma_cm",
                     cm::Manager::Devices{[this]() -> Device& { return device(0); }, with_lid});
    start_thread("belfry-vnic-cm", [this] { run_cm(); });
  }
  cm::EventQueue& queue = manager_->open();
  const int descriptor = queue.descriptor.hand_out();
  event_queues_[descriptor] = &queue;
  return descriptor;
}

std::optional<std::uint32_t> Driver::adopt(int descriptor, const FileIdentity& file) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [original, open] : contexts_) {
    if (open.file == file) return (contexts_[descriptor] = open).context->device().index();
  }
  return std::nullopt;
}

// It takes no step, since software may have freed its rings.
void Driver::close(int descriptor) {
  const std::scoped_lock lock(mutex_);
  contexts_.erase(descriptor);
  if (const auto closed = event_queues_.extract(descriptor)) manager_->close(*closed.mapped());
}

void Driver::with_context(int descriptor, const std::function<void(Context&)>& body) {
  const std::scoped_lock lock(mutex_);
  Context& context = *opened_as(contexts_, descriptor).context;
  Device& device = context.device();
  device.step();
  try {
    body(context);
  } catch (const Refused& refused) {
    if (*refused.what() != '\0') device.explain(refused.what());
    throw;
  }
  device.step();
  hal::scheduler().notify(device.port().state().work);
}

void Driver::run_cm_command(int descriptor, std::span<const std::byte> command) {
  const std::scoped_lock lock(mutex_);
  cm::EventQueue& queue = *opened_as(event_queues_, descriptor);
  try {
    cm::run_command(*manager_, queue, memory_, command);
  } catch (const Refused& refused) {
    if (options_.explain && *refused.what() != '\0')
      complain(fmt::format("rdma_cm: {}", refused.what()));
    throw;
  }
  eventfd_write(cm_wakeup_.get(), 1);
}

void Driver::inject(std::string_view faults) {
  std::vector<Fault> parsed;
  try {
    parsed = device_faults(faults);
  } catch (const Error& error) {
    refuse(EINVAL, "{}", error.what());
  }
  const std::scoped_lock lock(mutex_);
  for (const std::unique_ptr<Device>& device : devices_) {
    if (!device) continue;
    device->step();
    for (const Fault& fault : parsed) device->inject(fault.kind);
    device->step();
  }
}

void Driver::note_uar_page(const void* page) {
  const std::scoped_lock lock(mutex_);
  uar_pages_.insert(reinterpret_cast<std::uintptr_t>(page) / hal::page_bytes());
}

bool Driver::is_in_uar_page(const void* address) {
  const std::scoped_lock lock(mutex_);
  return uar_pages_.contains(reinterpret_cast<std::uintptr_t>(address) / hal::page_bytes());
}

void Driver::settle() {
  const std::scoped_lock lock(mutex_);
  for (const std::unique_ptr<Device>& device : devices_) {
    if (device) device->finish();
  }
  trace_.reset();
}

// A store to a doorbell wakes nobody, so the thread naps between looks: briefly after news, and
// longer the longer there has been none. Peers do wake it. It never spins, because the program's
// threads do, and a thread that wakes gets a core sooner than one that yields.
void Driver::run(Device& device) {
  prctl(PR_SET_TIMERSLACK, 1000);
  hal::Scheduler& scheduler = hal::scheduler();
  hal::Event& work = device.port().state().work;
  for (auto last_news = scheduler.now();;) {
    const std::uint32_t seen = work.count;
    hal::Scheduler::Duration nap = hal::Scheduler::forever;
    {
      const std::scoped_lock lock(mutex_);
      if (device.step()) last_news = scheduler.now();
      if (device.needs_polling()) {
        nap = std::clamp<hal::Scheduler::Duration>((scheduler.now() - last_news) / 8, 10us, 2ms);
      }
    }
    scheduler.wait(work, seen, nap);
  }
}

void Driver::run_cm() {
  std::array<pollfd, 2> watched{
      {{manager_->descriptor(), POLLIN, 0}, {cm_wakeup_.get(), POLLIN, 0}}};
  for (eventfd_t wakeups = 0;; eventfd_read(cm_wakeup_.get(), &wakeups)) {
    std::unique_lock lock(mutex_);
    const auto idle_for = std::min<hal::Scheduler::Duration>(manager_->step(), 1h);
    lock.unlock();
    poll(watched.data(), watched.size(),
         static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(idle_for).count()));
  }
}

}  // namespace belfry::sim::vnic

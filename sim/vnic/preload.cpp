// The library that `belfry vnic` preloads. It takes over the system calls by which libibverbs finds
// and drives a device, and passes on all others untouched.
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <pthread.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdarg>
#include <cstdlib>
#include <mutex>

#include "sim/vnic/commands.hpp"
#include "sim/vnic/gpu_memory.hpp"
#include "sim/vnic/roster.hpp"

namespace belfry::sim::vnic {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view device_folder = "/dev/infiniband/";
constexpr std::string_view device_file = "/dev/infiniband/uverbs0";
/// Writing a fault's name to this injects it into the writer's own device.
constexpr std::string_view fault_file = "/dev/infiniband/fault";

/// The device of this process, and the thread that keeps it going. It is never destroyed.
class Driver {
 public:
  Driver(const char* folder, const Options& options)
      : roster_(folder), device_(options, roster_.lid(), roster_, memory_) {
    roster_.publish(device_.port().name());
    // The program's signals are for the program's threads.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const auto restore = [](const sigset_t* mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); };
    const std::unique_ptr<const sigset_t, decltype(restore)> restorer(&before);
    task_ = hal::scheduler().spawn("belfry-vnic", {}, [this] { run(); });
  }

  /// Runs `body` between two steps, so that doorbells rung before a command come before it and what
  /// it causes is done when it returns.
  template <class Body>
  void with_device(Body body) {
    const std::scoped_lock lock(mutex_);
    device_.step();
    try {
      body(device_);
    } catch (const Refused& refused) {
      if (*refused.what() != '\0') device_.explain(refused.what());
      throw;
    }
    device_.step();
    hal::scheduler().notify(device_.port().state().work);
  }

  void open(int descriptor) {
    const std::scoped_lock lock(mutex_);
    contexts_[descriptor] = &device_.open();
  }

  /// Takes no step, since software may have freed its rings.
  void close(int descriptor) {
    const std::scoped_lock lock(mutex_);
    if (const auto closed = contexts_.extract(descriptor)) device_.close(*closed.mapped());
  }

  template <class Body>
  void with_context(int descriptor, Body body) {
    with_device([&](Device&) {
      const auto found = contexts_.find(descriptor);
      if (found == contexts_.end())
        refuse(EACCES, "descriptor {} is another process's", descriptor);
      body(*found->second);
    });
  }

  [[nodiscard]] bool is_own_process() const { return getpid() == process_; }

  /// Lets a peer's packet that is being served get its answer, and sums up.
  void settle() {
    const std::scoped_lock lock(mutex_);
    if (device_.wqes() == 0) return;
    const GpuCopies copies = gpu_copies();
    device_.log(fmt::format("{} WQEs in all, with {} copies from GPU memory and {} to it",
                            device_.wqes(), copies.from_gpu, copies.to_gpu));
  }

 private:
  // A store to a doorbell wakes nobody, so the thread naps between looks: briefly after news, and
  // longer the longer there has been none. Peers do wake it. It never spins, because the program's
  // threads do, and a thread that wakes gets a core sooner than one that yields.
  void run() {
    prctl(PR_SET_TIMERSLACK, 1000);
    hal::Scheduler& scheduler = hal::scheduler();
    hal::Event& work = device_.port().state().work;
    for (auto last_news = scheduler.now();;) {
      const std::uint32_t seen = work.count;
      hal::Scheduler::Duration nap = hal::Scheduler::forever;
      try {
        const std::scoped_lock lock(mutex_);
        if (device_.step()) last_news = scheduler.now();
        if (device_.needs_polling()) {
          nap = std::clamp<hal::Scheduler::Duration>((scheduler.now() - last_news) / 8, 10us, 2ms);
        }
      } catch (const GpuGone&) {
        return;
      } catch (const std::exception& error) {
        complain(error.what());
        std::abort();
      }
      scheduler.wait(work, seen, nap);
    }
  }

  pid_t process_ = getpid();
  std::mutex mutex_;
  ProcessMemory memory_;
  Roster roster_;
  Device device_;
  std::map<int, Context*> contexts_;
  std::unique_ptr<hal::TaskHandle> task_;
};

enum class Kind : std::uint8_t { other, device, fault };

// Every write() and close() of the process looks here, signal handlers' too, so it takes no lock.
constinit std::array<std::atomic<Kind>, 1 << 20> kinds{};
constinit std::atomic<Driver*> running{nullptr};
constinit std::mutex starting;

Kind kind_of(int descriptor) {
  return static_cast<std::size_t>(descriptor) < kinds.size() ? kinds[descriptor].load()
                                                             : Kind::other;
}

Driver& driver() {
  const std::scoped_lock lock(starting);
  if (running == nullptr) {
    const char* folder = std::getenv(folder_variable);
    if (folder == nullptr) throw Error(fmt::format("{} has been unset", folder_variable));
    running = new Driver(folder, Options::from_environment());
  }
  return *running;
}

// A forked child has no device thread. It gets a port of its own if it opens the device.
[[gnu::constructor]] void follow_forks() {
  pthread_atfork([] { starting.lock(); }, [] { starting.unlock(); },
                 [] {
                   running = nullptr;
                   starting.unlock();
                 });
}

[[gnu::destructor]] void settle_at_exit() {
  if (Driver* present = running) present->settle();
}

int fail(int code) {
  errno = code;
  return -1;
}

/// Gives 0, or sets errno and gives -1.
template <class Body>
int as_system_call(Body body) {
  // A thread that was cancelled in here would leave the device half changed.
  int cancelling = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelling);
  int code = 0;
  try {
    body();
  } catch (const Refused& refused) {
    code = refused.code();
  } catch (const GpuGone&) {
    code = EIO;
  } catch (const std::exception& error) {
    complain(error.what());
    code = EIO;
  }
  pthread_setcancelstate(cancelling, nullptr);
  return code == 0 ? 0 : fail(code);
}

/// The definition that `Own` hides. Threads may race to look it up, and find the same.
template <auto Own>
auto hidden(const char* name) {
  static constinit std::atomic<void*> found{nullptr};
  if (found == nullptr) found = dlsym(RTLD_NEXT, name);
  return reinterpret_cast<decltype(Own)>(found.load());
}

/// Our files are /dev/null underneath, and the host's own devices are not there.
const char* redirect(const char* path) {
  if (path == nullptr || !std::string_view(path).starts_with(device_folder)) return path;
  return path == device_file || path == fault_file ? "/dev/null" : "";
}

int open_with(int (*real)(const char*, int, ...), const char* path, int flags, std::va_list rest) {
  const bool has_mode = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
  const char* const target = redirect(path);
  // A command sent through a copy of the descriptor must fail, not vanish.
  if (target != path) flags &= ~O_ACCMODE;
  const int descriptor = real(target, flags, has_mode ? va_arg(rest, mode_t) : 0);
  if (descriptor < 0 || target == path) return descriptor;
  const int result = as_system_call([&] {
    if (descriptor >= std::ssize(kinds)) refuse(EMFILE, "");
    if (path == device_file) driver().open(descriptor);
    kinds[descriptor] = path == device_file ? Kind::device : Kind::fault;
  });
  if (result == 0) return descriptor;
  const int code = errno;
  ::close(descriptor);
  return fail(code);
}

void* map_page(int descriptor, off_t offset, std::size_t bytes) {
  void* page = MAP_FAILED;
  as_system_call([&] {
    driver().with_context(descriptor,
                          [&](const Context& context) { page = context.map(offset, bytes); });
  });
  return page;
}

void write_to(int descriptor, std::string_view bytes) {
  if (kind_of(descriptor) == Kind::device) {
    driver().with_context(
        descriptor, [&](Context& context) { run_write(context, std::as_bytes(std::span(bytes))); });
    return;
  }
  std::vector<Fault> faults;
  try {
    faults = device_faults(bytes);
  } catch (const Error& error) {
    refuse(EINVAL, "{}", error.what());
  }
  driver().with_device([&](Device& device) {
    for (const Fault& fault : faults) device.inject(fault.kind);
  });
}

void control(Context& context, void* argument) {
  UserMemory& memory = context.device().memory();
  const auto address = reinterpret_cast<std::uintptr_t>(argument);
  const auto header =
      read_padded<ib_uverbs_ioctl_hdr>(memory.reach(address, sizeof(ib_uverbs_ioctl_hdr)));
  run_ioctl(context, memory.reach(address, header.length));
}

}  // namespace

// The C library's headers declare these with their own parameter names and attributes, and may
// define them inline, so they get their symbols by label.
namespace interposed {

int open(const char* path, int flags, ...) asm("open");
int open64(const char* path, int flags, ...) asm("open64");
int stat(const char* path, void* status) asm("stat");
int stat64(const char* path, void* status) asm("stat64");
int close(int descriptor) asm("close");
ssize_t write(int descriptor, const char* bytes, std::size_t count) asm("write");
int ioctl(int descriptor, unsigned long request, ...) asm("ioctl");
void* mmap(void* address, std::size_t bytes, int rights, int flags, int descriptor,
           off_t offset) asm("mmap");
void* mmap64(void* address, std::size_t bytes, int rights, int flags, int descriptor,
             off_t offset) asm("mmap64");
int socket(int family, int type, int protocol) asm("socket");

int open(const char* path, int flags, ...) {
  std::va_list rest;
  va_start(rest, flags);
  const int descriptor = open_with(hidden<open>("open"), path, flags, rest);
  va_end(rest);
  return descriptor;
}

int open64(const char* path, int flags, ...) {
  std::va_list rest;
  va_start(rest, flags);
  const int descriptor = open_with(hidden<open64>("open64"), path, flags, rest);
  va_end(rest);
  return descriptor;
}

int stat(const char* path, void* status) { return hidden<stat>("stat")(redirect(path), status); }

int stat64(const char* path, void* status) {
  return hidden<stat64>("stat64")(redirect(path), status);
}

int close(int descriptor) {
  Driver* const present = running;
  // The child of a vfork shares our memory, but closes descriptors of its own.
  if (kind_of(descriptor) != Kind::other && (present == nullptr || present->is_own_process())) {
    kinds[descriptor] = Kind::other;
    if (present != nullptr) present->close(descriptor);
  }
  return hidden<close>("close")(descriptor);
}

ssize_t write(int descriptor, const char* bytes, std::size_t count) {
  if (kind_of(descriptor) == Kind::other) return hidden<write>("write")(descriptor, bytes, count);
  return as_system_call([&] { write_to(descriptor, {bytes, count}); }) == 0
             ? static_cast<ssize_t>(count)
             : -1;
}

int ioctl(int descriptor, unsigned long request, ...) {
  std::va_list rest;
  va_start(rest, request);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  if (request != RDMA_VERBS_IOCTL || kind_of(descriptor) != Kind::device) {
    return hidden<ioctl>("ioctl")(descriptor, request, argument);
  }
  return as_system_call([&] {
    driver().with_context(descriptor, [&](Context& context) { control(context, argument); });
  });
}

void* mmap(void* address, std::size_t bytes, int rights, int flags, int descriptor, off_t offset) {
  if ((flags & MAP_ANONYMOUS) == 0 && kind_of(descriptor) == Kind::device)
    return map_page(descriptor, offset, bytes);
  return hidden<mmap>("mmap")(address, bytes, rights, flags, descriptor, offset);
}

// Offsets have 64 bits either way.
void* mmap64(void* address, std::size_t bytes, int rights, int flags, int descriptor,
             off_t offset) {
  return mmap(address, bytes, rights, flags, descriptor, offset);
}

// libibverbs reads sysfs only if it cannot ask the kernel for the list of devices.
int socket(int family, int type, int protocol) {
  if (family == AF_NETLINK && protocol == NETLINK_RDMA) return fail(EPROTONOSUPPORT);
  return hidden<socket>("socket")(family, type, protocol);
}

}  // namespace interposed
}  // namespace belfry::sim::vnic

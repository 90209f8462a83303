// The calls on the descriptors of /dev/infiniband.
#include <fcntl.h>
#include <linux/netlink.h>
#include <pthread.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <cstdarg>
#include <cstdlib>

#include "sim/vnic/commands.hpp"
#include "sim/vnic/gpu_memory.hpp"
#include "sim/vnic/preload/driver.hpp"
#include "sim/vnic/preload/interpose.hpp"
#include "sim/vnic/sysfs.hpp"

namespace belfry::sim::vnic {
namespace {

/// Writing a fault's name to `fault` injects it. The kind of device N is `first_device` + N.
enum class Kind : std::uint8_t { other, fault, rdma_cm, first_device };

Kind kind_of_device(std::uint32_t index) {
  return static_cast<Kind>(static_cast<std::uint32_t>(Kind::first_device) + index);
}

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

void control(Context& context, void* argument) {
  UserMemory& memory = context.device().memory();
  const auto address = reinterpret_cast<std::uintptr_t>(argument);
  const auto header =
      read_padded<ib_uverbs_ioctl_hdr>(memory.reach(address, sizeof(ib_uverbs_ioctl_hdr)));
  run_ioctl(context, memory.reach(address, header.length));
}

/// Gives what write() would, but for the count.
int write_to_cm(int descriptor, std::span<const std::byte> command) {
  const bool waits = read_padded<rdma_ucm_cmd_hdr>(command).cmd == RDMA_USER_CM_CMD_GET_EVENT;
  while (as_system_call([&] { driver().run_cm_command(descriptor, command); }) != 0) {
    // Peeking blocks, or not, as the kernel's wait would.
    char first = 0;
    if (waits && errno == EAGAIN && recv(descriptor, &first, 1, MSG_PEEK) > 0) continue;
    // The kernel's wait goes on for ever if another thread closes the descriptor.
    while (waits && kind_of(descriptor) != Kind::rdma_cm) pause();
    return -1;
  }
  return 0;
}

/// libibverbs insists on a character device, and finds it by its number.
void disguise(int descriptor, struct stat& status) {
  Driver* const present = running;
  if (kind_of(descriptor) == Kind::other && present != nullptr && status.st_nlink == 0 &&
      static_cast<std::size_t>(status.st_size) == DeviceFile::size() &&
      descriptor < std::ssize(kinds)) {
    if (const auto index = present->adopt(descriptor, {status.st_dev, status.st_ino}))
      kinds[descriptor] = kind_of_device(*index);
  }
  const Kind kind = kind_of(descriptor);
  if (kind < Kind::rdma_cm) return;
  status.st_mode = S_IFCHR | S_IRUSR | S_IWUSR;
  status.st_rdev = kind == Kind::rdma_cm
                       ? rdma_cm_device_number()
                       : verbs_device_number(static_cast<std::uint32_t>(kind) -
                                             static_cast<std::uint32_t>(Kind::first_device));
}

}  // namespace

int open_device_file(std::string_view name, int flags) {
  int descriptor = -1;
  const int result = as_system_call([&] {
    Kind kind = Kind::fault;
    if (constexpr std::string_view verbs = "uverbs"; name.starts_with(verbs)) {
      const auto index =
          static_cast<std::uint32_t>(std::stoul(std::string(name.substr(verbs.size()))));
      kind = kind_of_device(index);
      descriptor = driver().open_device(index);
    } else if (name == "rdma_cm") {
      kind = Kind::rdma_cm;
      descriptor = driver().open_rdma_cm();
    } else {
      // A fault sent through a copy of the descriptor must fail, not vanish.
      descriptor = open("/dev/null", O_RDONLY | O_CLOEXEC);
      if (descriptor < 0) refuse(errno, "");
    }
    if (descriptor >= std::ssize(kinds)) {
      driver().close(descriptor);
      close(descriptor);
      refuse(EMFILE, "");
    }
    kinds[descriptor] = kind;
    fcntl(descriptor, F_SETFD, (flags & O_CLOEXEC) != 0 ? FD_CLOEXEC : 0);
    fcntl(descriptor, F_SETFL, flags & O_NONBLOCK);
  });
  return result == 0 ? descriptor : result;
}

bool is_in_uar_page(const void* address) {
  Driver* const present = running;
  return present != nullptr && present->is_in_uar_page(address);
}

BELFRY_INTERPOSE(int, close, int descriptor) {
  Driver* const present = running;
  // The child of a vfork shares our memory, but closes descriptors of its own.
  if (kind_of(descriptor) != Kind::other && (present == nullptr || present->is_own_process())) {
    kinds[descriptor] = Kind::other;
    if (present != nullptr) present->close(descriptor);
  }
  return BELFRY_HIDDEN(close)(descriptor);
}

BELFRY_INTERPOSE(ssize_t, write, int descriptor, const char* bytes, std::size_t count) {
  const Kind kind = kind_of(descriptor);
  if (kind == Kind::other) return BELFRY_HIDDEN(write)(descriptor, bytes, count);
  const std::span command = std::as_bytes(std::span(bytes, count));
  const int result = kind == Kind::rdma_cm ? write_to_cm(descriptor, command) : as_system_call([&] {
    if (kind == Kind::fault) {
      driver().inject({bytes, count});
    } else {
      driver().with_context(descriptor, [&](Context& context) { run_write(context, command); });
    }
  });
  return result == 0 ? static_cast<ssize_t>(count) : result;
}

BELFRY_INTERPOSE(int, ioctl, int descriptor, unsigned long request, ...) {
  std::va_list rest;
  va_start(rest, request);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  if (request != RDMA_VERBS_IOCTL || kind_of(descriptor) < Kind::first_device) {
    return BELFRY_HIDDEN(ioctl)(descriptor, request, argument);
  }
  return as_system_call([&] {
    driver().with_context(descriptor, [&](Context& context) { control(context, argument); });
  });
}

// Libraries that hook mmap() go around this, and get the same pages.
BELFRY_INTERPOSE(void*, mmap, void* address, std::size_t bytes, int rights, int flags,
                 int descriptor, off_t offset) {
  const auto real = BELFRY_HIDDEN(mmap);
  if ((flags & MAP_ANONYMOUS) != 0 || kind_of(descriptor) < Kind::first_device)
    return real(address, bytes, rights, flags, descriptor, offset);
  void* pages = MAP_FAILED;
  as_system_call([&] {
    driver().with_context(
        descriptor, [&](const Context& context) { context.file()->check_mapping(offset, bytes); });
    // Software asks for a UAR page that it can only write, but a GPU's driver pins only what can be
    // read.
    pages = real(address, bytes, rights | PROT_READ, flags, descriptor, offset);
    if (pages == MAP_FAILED) throw Refused(errno, "");
    if (offset / hal::page_bytes() >= DeviceFile::uars.first) driver().note_uar_page(pages);
  });
  return pages;
}

BELFRY_INTERPOSE(int, fstat, int descriptor, struct stat* status) {
  const int result = BELFRY_HIDDEN(fstat)(descriptor, status);
  if (result == 0) disguise(descriptor, *status);
  return result;
}

// Offsets have 64 bits either way. Programs built for older C libraries call the last two.
BELFRY_INTERPOSE(void*, mmap64, void* address, std::size_t bytes, int rights, int flags,
                 int descriptor, off_t offset) {
  return own_mmap(address, bytes, rights, flags, descriptor, offset);
}
BELFRY_INTERPOSE(int, fstat64, int descriptor, struct stat* status) {
  return own_fstat(descriptor, status);
}
BELFRY_INTERPOSE(int, __fxstat, int /*version*/, int descriptor, struct stat* status) {
  return own_fstat(descriptor, status);
}
BELFRY_INTERPOSE(int, __fxstat64, int /*version*/, int descriptor, struct stat* status) {
  return own_fstat(descriptor, status);
}

// libibverbs reads sysfs only if it cannot ask the kernel for the list of devices.
BELFRY_INTERPOSE(int, socket, int family, int type, int protocol) {
  if (family == AF_NETLINK && protocol == NETLINK_RDMA) return fail(EPROTONOSUPPORT);
  return BELFRY_HIDDEN(socket)(family, type, protocol);
}

}  // namespace belfry::sim::vnic

// The calls that take a path. Those of RDMA devices, in /sys and /dev, lead to the fabric's folder,
// so the host's own devices are not there.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdarg>
#include <cstdlib>
#include <cstring>

#include "sim/vnic/preload/interpose.hpp"
#include "sim/vnic/sysfs.hpp"

namespace belfry::sim::vnic {
namespace {

constexpr std::string_view sysfs = "/sys";
constexpr std::string_view device_folder = "/dev/infiniband";

bool is_within(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

bool is_our_sysfs(std::string_view path) {
  if (!is_within(path, sysfs)) return false;
  path.remove_prefix(sysfs.size());
  constexpr std::array<std::string_view, 5> ours{"/class/infiniband", "/class/infiniband_verbs",
                                                 "/class/misc/rdma_cm", "/module/nvidia_peermem",
                                                 "/kernel/mm/memory_peers"};
  return path.find(pci_domain) != std::string_view::npos ||
         std::ranges::any_of(ours,
                             [&](std::string_view folder) { return is_within(path, folder); });
}

/// A path as the kernel is to get it. Signal handlers may call for one, so it allocates nothing.
class Redirected {
 public:
  explicit Redirected(const char* path) : path_(path) {
    if (path == nullptr) return;
    const bool is_device = is_within(path, device_folder);
    const char* folder = is_device || is_our_sysfs(path) ? std::getenv(folder_variable) : nullptr;
    if (folder == nullptr) return;
    const std::string_view rest = path + (is_device ? device_folder : sysfs).size();
    char* end = buffer_.data();
    path_ = "";
    for (const std::string_view part :
         {std::string_view(folder), std::string_view(is_device ? "/dev" : ""), rest}) {
      if (std::ssize(part) >= buffer_.data() + buffer_.size() - end) return;
      end = std::ranges::copy(part, end).out;
    }
    *end = '\0';
    path_ = buffer_.data();
    if (is_device && rest.size() > 1 && rest[1] != '.') device_file_ = rest.substr(1);
  }
  Redirected(const Redirected&) = delete;
  Redirected& operator=(const Redirected&) = delete;

  [[nodiscard]] const char* get() const { return path_; }
  /// The name of a file in /dev/infiniband, or else empty.
  [[nodiscard]] std::string_view device_file() const { return device_file_; }

 private:
  const char* path_;
  std::string_view device_file_;
  std::array<char, 768> buffer_;
};

/// `real` takes the path and the mode.
template <class Real>
int open_with(const char* path, int flags, std::va_list rest, Real real) {
  const bool has_mode = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
  const Redirected target(path);
  if (target.device_file().empty()) return real(target.get(), has_mode ? va_arg(rest, mode_t) : 0);
  return access(target.get(), F_OK) == 0 ? open_device_file(target.device_file(), flags) : -1;
}

}  // namespace

#define BELFRY_OPEN(name)                                                                      \
  BELFRY_INTERPOSE(int, name, const char* path, int flags, ...) {                              \
    std::va_list rest;                                                                         \
    va_start(rest, flags);                                                                     \
    const int descriptor = open_with(path, flags, rest, [&](const char* target, mode_t mode) { \
      return BELFRY_HIDDEN(name)(target, flags, mode);                                         \
    });                                                                                        \
    va_end(rest);                                                                              \
    return descriptor;                                                                         \
  }
#define BELFRY_OPEN_AT(name)                                                                   \
  BELFRY_INTERPOSE(int, name, int folder, const char* path, int flags, ...) {                  \
    std::va_list rest;                                                                         \
    va_start(rest, flags);                                                                     \
    const int descriptor = open_with(path, flags, rest, [&](const char* target, mode_t mode) { \
      return BELFRY_HIDDEN(name)(folder, target, flags, mode);                                 \
    });                                                                                        \
    va_end(rest);                                                                              \
    return descriptor;                                                                         \
  }
BELFRY_OPEN(open)
BELFRY_OPEN(open64)
BELFRY_OPEN_AT(openat)
BELFRY_OPEN_AT(openat64)

// What _FORTIFY_SOURCE makes of a call with no mode.
BELFRY_INTERPOSE(int, __open_2, const char* path, int flags) { return own_open(path, flags, 0); }
BELFRY_INTERPOSE(int, __open64_2, const char* path, int flags) {
  return own_open64(path, flags, 0);
}

BELFRY_INTERPOSE(void*, fopen, const char* path, const char* mode) {
  return BELFRY_HIDDEN(fopen)(Redirected(path).get(), mode);
}
BELFRY_INTERPOSE(void*, fopen64, const char* path, const char* mode) {
  return BELFRY_HIDDEN(fopen64)(Redirected(path).get(), mode);
}
BELFRY_INTERPOSE(void*, opendir, const char* path) {
  return BELFRY_HIDDEN(opendir)(Redirected(path).get());
}
BELFRY_INTERPOSE(int, scandir, const char* path, void* list, void* filter, void* order) {
  return BELFRY_HIDDEN(scandir)(Redirected(path).get(), list, filter, order);
}
BELFRY_INTERPOSE(int, scandir64, const char* path, void* list, void* filter, void* order) {
  return BELFRY_HIDDEN(scandir64)(Redirected(path).get(), list, filter, order);
}
BELFRY_INTERPOSE(int, access, const char* path, int mode) {
  return BELFRY_HIDDEN(access)(Redirected(path).get(), mode);
}
BELFRY_INTERPOSE(int, faccessat, int folder, const char* path, int mode, int flags) {
  return BELFRY_HIDDEN(faccessat)(folder, Redirected(path).get(), mode, flags);
}
BELFRY_INTERPOSE(int, stat, const char* path, void* status) {
  return BELFRY_HIDDEN(stat)(Redirected(path).get(), status);
}
BELFRY_INTERPOSE(int, stat64, const char* path, void* status) {
  return BELFRY_HIDDEN(stat64)(Redirected(path).get(), status);
}
BELFRY_INTERPOSE(int, lstat, const char* path, void* status) {
  return BELFRY_HIDDEN(lstat)(Redirected(path).get(), status);
}
BELFRY_INTERPOSE(int, lstat64, const char* path, void* status) {
  return BELFRY_HIDDEN(lstat64)(Redirected(path).get(), status);
}
BELFRY_INTERPOSE(int, fstatat, int folder, const char* path, void* status, int flags) {
  return BELFRY_HIDDEN(fstatat)(folder, Redirected(path).get(), status, flags);
}
BELFRY_INTERPOSE(int, fstatat64, int folder, const char* path, void* status, int flags) {
  return BELFRY_HIDDEN(fstatat64)(folder, Redirected(path).get(), status, flags);
}
BELFRY_INTERPOSE(int, statx, int folder, const char* path, int flags, unsigned mask, void* status) {
  return BELFRY_HIDDEN(statx)(folder, Redirected(path).get(), flags, mask, status);
}
BELFRY_INTERPOSE(ssize_t, readlink, const char* path, char* target, std::size_t room) {
  return BELFRY_HIDDEN(readlink)(Redirected(path).get(), target, room);
}

// Programs built for older C libraries call these.
BELFRY_INTERPOSE(int, __xstat, int /*version*/, const char* path, void* status) {
  return own_stat(path, status);
}
BELFRY_INTERPOSE(int, __xstat64, int /*version*/, const char* path, void* status) {
  return own_stat(path, status);
}
BELFRY_INTERPOSE(int, __lxstat, int /*version*/, const char* path, void* status) {
  return own_lstat(path, status);
}
BELFRY_INTERPOSE(int, __lxstat64, int /*version*/, const char* path, void* status) {
  return own_lstat(path, status);
}

// Stacks measure the distance between a device and a GPU by how far their paths agree, so a
// device's has to start with /sys.
BELFRY_INTERPOSE(char*, realpath, const char* path, char* resolved) {
  std::array<char, PATH_MAX> found{};
  if (BELFRY_HIDDEN(realpath)(Redirected(path).get(), found.data()) == nullptr) return nullptr;
  const char* folder = std::getenv(folder_variable);
  char* start = found.data();
  if (folder != nullptr && is_within(start, folder) && std::strlen(folder) >= sysfs.size() &&
      is_within(start + std::strlen(folder), "/devices")) {
    start += std::strlen(folder) - sysfs.size();
    sysfs.copy(start, sysfs.size());
  }
  return resolved != nullptr
             ? static_cast<char*>(std::memcpy(resolved, start, std::strlen(start) + 1))
             : strdup(start);
}

BELFRY_INTERPOSE(char*, __realpath_chk, const char* path, char* resolved, std::size_t room) {
  if (room < PATH_MAX) return BELFRY_HIDDEN(__realpath_chk)(path, resolved, room);
  return own_realpath(path, resolved);
}

}  // namespace belfry::sim::vnic

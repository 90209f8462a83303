#include "sim/vnic/roster.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <string_view>

#include <belfry/hal/base/error.hpp>

namespace belfry::sim::vnic {
namespace {

constexpr const char* roster_name = "ports";
constexpr off_t entry_bytes = sizeof(hal::SharedName);

void require(bool succeeded, std::string_view action) {
  if (!succeeded) throw Error(fmt::format("cannot {}: {}", action, std::strerror(errno)));
}

struct flock record_lock(Lid lid, short type) {
  struct flock lock{};
  lock.l_type = type;
  lock.l_start = lid * entry_bytes;
  lock.l_len = entry_bytes;
  return lock;
}

bool set_lock(int file, Lid lid, short type) {
  const struct flock lock = record_lock(lid, type);
  while (fcntl(file, F_SETLKW, &lock) != 0) {
    if (errno != EINTR) return false;
  }
  return true;
}

}  // namespace

void Roster::create(const std::string& folder) {
  // No port has LID 0. Its record's lock guards the end of the file.
  const hal::Descriptor file(open(fmt::format("{}/{}", folder, roster_name).c_str(),
                                  O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
  require(file && ftruncate(file.get(), entry_bytes) == 0, "create the fabric in " + folder);
}

Roster::Roster(const std::string& folder)
    : file_(open(fmt::format("{}/{}", folder, roster_name).c_str(), O_RDWR | O_CLOEXEC)) {
  require(static_cast<bool>(file_), "find the fabric in " + folder);
}

Lid Roster::join() {
  const char* action = "join the fabric";
  const int file = file_.get();
  require(set_lock(file, 0, F_WRLCK), action);
  const off_t next = lseek(file, 0, SEEK_END) / entry_bytes;
  const bool has_room = next < static_cast<off_t>(PortState::max_ports);
  const auto lid = static_cast<Lid>(next);
  const hal::SharedName none;
  const bool joined = has_room && next > 0 &&
                      pwrite(file, &none, sizeof none, lid * entry_bytes) == entry_bytes &&
                      set_lock(file, lid, F_WRLCK);
  set_lock(file, 0, F_UNLCK);
  if (!has_room) {
    throw Error(
        fmt::format("processes have opened {} devices, which is all that one `belfry vnic` "
                    "takes; start another",
                    next - 1));
  }
  require(joined, action);
  own_.insert(lid);
  return lid;
}

void Roster::publish(Lid lid, hal::SharedName port) const {
  require(pwrite(file_.get(), &port, sizeof port, lid * entry_bytes) == entry_bytes,
          "join the fabric");
}

hal::SharedName Roster::look_up(Lid lid) const {
  hal::SharedName port;
  return pread(file_.get(), &port, sizeof port, lid * entry_bytes) == entry_bytes
             ? port
             : hal::SharedName{};
}

bool Roster::is_alive(Lid lid) const {
  // A process does not see its own locks.
  if (own_.contains(lid)) return true;
  struct flock lock = record_lock(lid, F_WRLCK);
  return fcntl(file_.get(), F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

}  // namespace belfry::sim::vnic

#include "sim/vnic/roster.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <string_view>

#include <belfry/hal/base/error.hpp>

#include "sim/vnic/port_tables.hpp"

namespace belfry::sim::vnic {
namespace {

constexpr const char* roster_name = "ports";
constexpr off_t entry_bytes = sizeof(hal::SharedName);

void require(bool succeeded, std::string_view action) {
  if (!succeeded) throw Error(fmt::format("cannot {}: {}", action, std::strerror(errno)));
}

void write_file(const std::string& folder, const std::string& name, const std::string& text) {
  const std::string path = fmt::format("{}/{}", folder, name);
  for (std::size_t slash = folder.size();
       (slash = path.find('/', slash + 1)) != std::string::npos;) {
    require(mkdir(path.substr(0, slash).c_str(), S_IRWXU) == 0 || errno == EEXIST,
            "create " + path);
  }
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  require(file >= 0, "create " + path);
  const bool written = write(file, text.data(), text.size()) == std::ssize(text);
  require(close(file) == 0 && written, "write " + path);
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

void lay_out_folder(const std::string& folder, const Options& options) {
  const auto line = [&](const std::string& name, const std::string& text) {
    write_file(folder, "class/" + name, text + "\n");
  };
  // The device's descriptors are /dev/null's, and libibverbs checks their number.
  struct stat null{};
  require(stat("/dev/null", &null) == 0, "find /dev/null");
  line("infiniband_verbs/abi_version", "6");
  line("infiniband_verbs/uverbs0/abi_version", "1");
  line("infiniband_verbs/uverbs0/ibdev", device_name);
  line("infiniband_verbs/uverbs0/dev",
       fmt::format("{}:{}", major(null.st_rdev), minor(null.st_rdev)));

  const std::string device = fmt::format("infiniband/{}/", device_name);
  line(device + "device/modalias", "pci:v000015B3d0000101Bsv000015B3sd00000007bc02sc07i00");
  line(device + "device/numa_node", "-1");
  line(device + "board_id", "BELFRY_VNIC");
  line(device + "node_type", "1: CA");
  line(device + "node_guid",
       fmt::format("{:04x}:{:04x}:{:04x}:{:04x}", node_guid >> 48, node_guid >> 32 & 0xffff,
                   node_guid >> 16 & 0xffff, node_guid & 0xffff));
  for (std::uint32_t index = 0; const auto key = pkey_at(options, index); ++index) {
    line(fmt::format("{}ports/{}/pkeys/{}", device, only_port, index),
         fmt::format("{:#06x}", *key));
  }
  // No port has LID 0. Its record's lock guards the end of the file.
  write_file(folder, roster_name, std::string(entry_bytes, '\0'));
}

Roster::Roster(const std::string& folder)
    : file_(open(fmt::format("{}/{}", folder, roster_name).c_str(), O_RDWR | O_CLOEXEC)) {
  require(file_ >= 0, "find the fabric in " + folder);
  try {
    const char* action = "join the fabric";
    require(set_lock(file_, 0, F_WRLCK), action);
    const off_t next = lseek(file_, 0, SEEK_END) / entry_bytes;
    require(next > 0, action);
    if (next >= static_cast<off_t>(PortState::max_ports)) {
      throw Error(
          fmt::format("{} processes have opened the device, which is all that one `belfry vnic` "
                      "takes; start another",
                      next - 1));
    }
    lid_ = static_cast<Lid>(next);
    publish({});
    require(set_lock(file_, lid_, F_WRLCK) && set_lock(file_, 0, F_UNLCK), action);
  } catch (const Error&) {
    close(file_);
    throw;
  }
}

Roster::~Roster() { close(file_); }

void Roster::publish(hal::SharedName port) const {
  require(pwrite(file_, &port, sizeof port, lid_ * entry_bytes) == entry_bytes, "join the fabric");
}

hal::SharedName Roster::look_up(Lid lid) const {
  hal::SharedName port;
  return pread(file_, &port, sizeof port, lid * entry_bytes) == entry_bytes ? port
                                                                            : hal::SharedName{};
}

bool Roster::is_alive(Lid lid) const {
  // A process does not see its own locks.
  if (lid == lid_) return true;
  struct flock lock = record_lock(lid, F_WRLCK);
  return fcntl(file_, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

}  // namespace belfry::sim::vnic

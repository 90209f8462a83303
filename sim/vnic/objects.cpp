#include "sim/vnic/objects.hpp"

#include <endian.h>
#include <fcntl.h>
#include <infiniband/mlx5dv.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "sim/vnic/device.hpp"
#include "sim/vnic/refusal.hpp"

namespace belfry::sim::vnic {
namespace {

// The second word of a CQ's record holds a 2-bit count of the events that software has read,
// whether it wants only solicited ones, and how many CQEs it has consumed.
constexpr std::size_t arm_word = 1;
constexpr std::uint32_t count_bits = 0xffffff;
/// Arming for the first time can store 0, so the word starts as something that software never
/// stores.
constexpr std::uint32_t never_armed = 0xffffffff;

}  // namespace

Pin::Pin(Device& device, std::uint64_t address, std::uint64_t bytes, bool writable)
    : device_(&device), writable_(writable) {
  if (bytes == 0 || address + bytes < address) {
    refuse(EINVAL, "{} bytes at {:#x} are not a range of memory", bytes, address);
  }
  bytes_ = device.memory().pin(address, bytes, writable);
  pages_ = (address + bytes - 1) / hal::page_bytes - address / hal::page_bytes + 1;
  device.count_pinned(pages_);
}

Pin::~Pin() { device_->count_unpinned(pages_); }

Place Place::within(std::shared_ptr<Pin> pin, std::uint64_t offset, std::uint64_t bytes,
                    std::size_t alignment) {
  const std::span<std::byte> all = pin->bytes();
  if (offset > all.size() || bytes > all.size() - offset) {
    refuse(EINVAL, "{} bytes at offset {} do not fit a umem of {}", bytes, offset, all.size());
  }
  if (reinterpret_cast<std::uintptr_t>(all.data() + offset) % alignment != 0) {
    refuse(EINVAL, "a ring or doorbell record is not aligned to {} bytes", alignment);
  }
  return {std::move(pin), all.data() + offset};
}

Place Place::ring(Device& device, std::uint64_t address, std::uint64_t bytes) {
  return within(std::make_shared<Pin>(device, address, bytes, true), 0, bytes,
                hal::mlx5::slot_bytes);
}

Place Place::record(Device& device, std::uint64_t address) {
  return within(std::make_shared<Pin>(device, address, record_bytes, true), 0, record_bytes,
                record_bytes);
}

// A socket, unlike a pipe, lets the device not wait while software's descriptor does.
Channel::Channel() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    refuse(errno, "there is no descriptor for an event channel");
  }
  reading_ = ends[0];
  writing_ = ends[1];
}

Channel::~Channel() {
  close(reading_);
  close(writing_);
}

int Channel::hand_out() const {
  const int descriptor = fcntl(reading_, F_DUPFD_CLOEXEC, 0);
  if (descriptor < 0) refuse(errno, "there is no descriptor for an event channel");
  return descriptor;
}

bool Channel::send(std::span<const std::uint64_t> event) const {
  return ::send(writing_, event.data(), event.size_bytes(), MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

std::uint32_t Channel::withdraw(std::uint64_t object) const {
  std::vector<std::vector<std::uint64_t>> unread;
  std::array<std::uint64_t, 2> event{};
  for (ssize_t bytes = 0; (bytes = recv(reading_, event.data(), sizeof event, MSG_DONTWAIT)) > 0;) {
    unread.emplace_back(event.begin(), event.begin() + bytes / sizeof event[0]);
  }
  std::uint32_t withdrawn = 0;
  for (const auto& other : unread) {
    if (other.front() == object) {
      ++withdrawn;
    } else {
      std::ignore = send(other);  // It has just been emptied, so they fit.
    }
  }
  return withdrawn;
}

void Events::raise(std::uint32_t type) {
  if (channel && channel->send(std::array<std::uint64_t, 2>{object, type})) ++sent;
}

Key::Key(Device& device, std::shared_ptr<Domain> domain, std::uint64_t start, std::uint64_t bytes,
         std::uint64_t address, hal::Access access)
    : domain_(std::move(domain)),
      pin_(device, start, bytes, access.local_write),
      entry_(device.port().add_key({.bytes = pin_.bytes(), .address = address, .access = access},
                                   domain_->number)) {
  if (entry_ == nullptr) refuse(ENOMEM, "all {} keys are in use", PortState::max_keys);
}

Cq::Cq(Setup setup)
    : setup_(std::move(setup)),
      queue_({.entries = reinterpret_cast<hal::mlx5::Cqe*>(setup_.ring.bytes),
              .depth = setup_.depth,
              .record = setup_.ignore_overrun ? nullptr : setup_.record.words(),
              .wide = setup_.wide,
              .collapsed = setup_.collapsed},
             0, nullptr) {
  if (setup_.completion_events.channel) setup_.record.words()[arm_word] = never_armed;
}

void Cq::take_arm_doorbell() {
  if (!setup_.completion_events.channel) return;
  const std::uint32_t word =
      be32toh(__atomic_load_n(setup_.record.words() + arm_word, __ATOMIC_ACQUIRE));
  if (word != never_armed && word >> 28 == setup_.completion_events.sent % 4) armed_ = word;
}

bool Cq::step() {
  if (queue_.has_overrun() && !std::exchange(overrun_reported_, true)) {
    setup_.errors.raise(IBV_EVENT_CQ_ERR);
  }
  if (!armed_) return false;
  const bool solicited_only = (*armed_ & MLX5_CQ_DB_REQ_NOT_SOL) != 0;
  const std::uint64_t unconsumed = (queue_.next_number() - *armed_) & count_bits;
  const std::uint64_t ignored = solicited_only ? queue_.next_number() - queue_.urgent_end() : 0;
  Events& events = setup_.completion_events;
  if (unconsumed <= ignored || !events.channel->send(std::array{events.object})) return false;
  ++events.sent;
  armed_.reset();
  return true;
}

Srq::Srq(std::shared_ptr<Domain> owner, Place entries, Place record, std::uint32_t depth,
         std::uint32_t stride)
    : domain(std::move(owner)),
      places{std::move(entries), std::move(record)},
      ring({.entries = places[0].bytes,
            .depth = depth,
            .stride = stride,
            .record = places[1].words(),
            .shared = true,
            .domain = domain->number}) {}

// Software asks for a page that it can only write, but a GPU's driver pins only what can be read.
void* Uar::map() const {
  void* page = mmap(nullptr, hal::page_bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
                    page_.name().descriptor, 0);
  if (page == MAP_FAILED) refuse(errno, "a UAR page cannot be mapped");
  return page;
}

bool Uar::take(std::size_t offset) const {
  auto* word = reinterpret_cast<std::uint64_t*>(page_.data() + offset);
  // The acquire pairs with the barrier between software's stores to a record and to the doorbell.
  return __atomic_load_n(word, __ATOMIC_RELAXED) != 0 &&
         __atomic_exchange_n(word, 0, __ATOMIC_ACQUIRE) != 0;
}

bool Uar::step() {
  // Software may use the two halves of each register in turn.
  constexpr std::size_t first_register = 0x800;
  bool rung = false;
  for (std::size_t offset = first_register; offset < hal::page_bytes;
       offset += register_bytes / 2) {
    rung = take(offset) || rung;
  }
  if (rung) ++rings_;
  return rung;
}

}  // namespace belfry::sim::vnic

#include "sim/vnic/objects.hpp"

#include <endian.h>
#include <fcntl.h>
#include <infiniband/mlx5dv.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <bit>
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

Pin::Pin(Device& device, const Source& source, bool writable, std::uint64_t page_sizes)
    : device_(&device), writable_(writable) {
  const auto [start, bytes, dma_buf] = source;
  if (bytes == 0 || start + bytes < start) {
    refuse(EINVAL, "{} bytes at {:#x} are not a range of memory", bytes, start);
  }
  memory_ = dma_buf ? device.memory().pin_dma_buf(*dma_buf, start, bytes)
                    : device.memory().pin(start, bytes, writable);
  if (memory_.is_of_gpu() && !device.options().gpu_memory) {
    refuse(dma_buf ? EOPNOTSUPP : EFAULT, "the device takes no GPU memory");
  }
  // The kernel takes the largest pages that software allows and the memory has.
  constexpr std::uint64_t gpu_page_bytes = 64 << 10;
  const std::uint64_t largest = memory_.is_of_gpu() ? gpu_page_bytes : hal::page_bytes();
  page_bytes_ = std::bit_floor(page_sizes & (2 * largest - 1) & ~(Uar::used_bytes - 1));
  if (page_bytes_ == 0) refuse(EINVAL, "the memory has none of the page sizes {:#x}", page_sizes);
  if (memory_.is_of_gpu()) return;
  pages_ = (start + bytes - 1) / hal::page_bytes() - start / hal::page_bytes() + 1;
  device.count_pinned(pages_);
}

const char* Pin::whereabouts() const {
  if (memory_.mapping) return "GPU memory (dma-buf)";
  return memory_.is_of_gpu() ? "GPU memory" : "host memory";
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

Place Place::in_umem(std::shared_ptr<Pin> umem, std::uint64_t offset, std::uint64_t bytes) {
  if (offset % umem->page_bytes() != 0) {
    refuse(EINVAL, "a ring is at offset {} of a umem whose pages have {} bytes", offset,
           umem->page_bytes());
  }
  return within(std::move(umem), offset, bytes, hal::mlx5::wqebb_bytes);
}

Place Place::ring(Device& device, std::uint64_t address, std::uint64_t bytes) {
  return within(std::make_shared<Pin>(device, Source{address, bytes}, true), 0, bytes,
                hal::mlx5::wqebb_bytes);
}

Place Place::dbrec(Device& device, std::uint64_t address) {
  return within(std::make_shared<Pin>(device, Source{address, dbrec_bytes}, true), 0, dbrec_bytes,
                dbrec_bytes);
}

void Place::require_in_host(const char* what) const {
  if (pin->owner().is_real_gpu()) refuse(EINVAL, "{} cannot be in GPU memory here", what);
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

Key::Key(Device& device, std::shared_ptr<Domain> domain, const Source& source,
         std::uint64_t address, hal::Access access)
    : domain_(std::move(domain)),
      pin_(device, source, access.local_write),
      entry_(device.port().add_key(
          {.bytes = pin_.bytes(), .address = address, .access = access, .owner = pin_.owner()},
          domain_->number)) {
  if (entry_ == nullptr) refuse(ENOMEM, "all {} keys are in use", PortState::max_keys);
}

Cq::Cq(Setup setup)
    : setup_(std::move(setup)),
      queue_({.entries = reinterpret_cast<hal::mlx5::Cqe*>(setup_.ring.bytes),
              .depth = setup_.depth,
              .dbrec = setup_.ignore_overrun ? nullptr : setup_.dbrec.words(),
              .wide = setup_.wide,
              .collapsed = setup_.collapsed,
              .owner = setup_.ring.pin->owner(),
              .dbrec_owner = setup_.dbrec.pin->owner()},
             0, nullptr) {
  if (setup_.completion_events.channel) {
    setup_.dbrec.require_in_host("the record of a CQ that has a channel");
    setup_.dbrec.words()[arm_word] = never_armed;
  }
}

void Cq::take_arm_doorbell() {
  if (!setup_.completion_events.channel) return;
  const std::uint32_t word =
      be32toh(__atomic_load_n(setup_.dbrec.words() + arm_word, __ATOMIC_ACQUIRE));
  if (word != never_armed && word >> 28 == setup_.completion_events.sent % 4) armed_ = word;
}

bool Cq::step() {
  queue_.flush();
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

Srq::Srq(std::shared_ptr<Domain> owner, Place entries, Place dbrec, std::uint32_t depth,
         std::uint32_t stride)
    : domain(std::move(owner)),
      places{std::move(entries), std::move(dbrec)},
      ring({.entries = places[0].bytes,
            .depth = depth,
            .stride = stride,
            .dbrec = places[1].words(),
            .shared = true,
            .domain = domain->number}) {
  for (const Place& place : places) place.require_in_host("a shared receive queue");
}

// Software asks for a page that it can only write, but a GPU's driver pins only what can be read.
void* Uar::map() const {
  void* page = mmap(nullptr, hal::page_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED,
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
  for (std::size_t offset = first_register; offset < used_bytes; offset += register_bytes / 2) {
    rung = take(offset) || rung;
  }
  if (rung) ++rings_;
  return rung;
}

}  // namespace belfry::sim::vnic

#include "sim/vnic/objects.hpp"

#include <endian.h>
#include <infiniband/mlx5dv.h>

#include <array>
#include <bit>
#include <utility>

#include "sim/vnic/device.hpp"
#include "sim/vnic/refusal.hpp"
#include "sim/vnic/uar.hpp"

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
    : device_(&device), source_(source), writable_(writable) {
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

Cq::Cq(Device& device, std::uint32_t number, Setup setup)
    : device_(&device),
      number_(number),
      setup_(std::move(setup)),
      queue_({.entries = reinterpret_cast<hal::mlx5::Cqe*>(setup_.ring.bytes),
              .depth = setup_.depth,
              .dbrec = setup_.ignore_overrun ? nullptr : setup_.dbrec.words(),
              .wide = setup_.wide,
              .collapsed = setup_.collapsed,
              .owner = setup_.ring.pin->owner(),
              .dbrec_owner = setup_.dbrec.pin->owner(),
              .timestamps = true},
             0, nullptr) {
  if (setup_.completion_events.channel) expect_arming();
  device.environment().completion_queues[number] = &queue_;
}

Cq::~Cq() { device_->environment().completion_queues.erase(number_); }

void Cq::resize(Place ring, std::uint32_t depth, bool wide) {
  for (const Place* place : {&ring, &setup_.ring}) place->require_in_host("a CQ that is resized");
  if (queue_.would_overrun() || queue_.unconsumed() >= depth)
    refuse(EINVAL, "the CQ holds {} CQEs, which leave no room to resize it", queue_.unconsumed());
  queue_.resize(reinterpret_cast<hal::mlx5::Cqe*>(ring.bytes), depth, wide);
  setup_.ring = std::move(ring);
  setup_.depth = depth;
  setup_.wide = wide;
}

void Cq::expect_arming() {
  setup_.dbrec.require_in_host("the record of a CQ that has a channel");
  if (!std::exchange(expects_arming_, true)) setup_.dbrec.words()[arm_word] = never_armed;
}

void Cq::take_arm_doorbell() {
  if (!expects_arming_) return;
  const std::uint32_t word =
      be32toh(__atomic_load_n(setup_.dbrec.words() + arm_word, __ATOMIC_ACQUIRE));
  if (word != never_armed && word >> 28 == notifications_ % 4) armed_ = word;
}

bool Cq::step() {
  queue_.flush();
  if (queue_.has_overrun() && !std::exchange(overrun_reported_, true)) {
    setup_.errors.raise(IBV_EVENT_CQ_ERR);
    subscribers.tell(FirmwareEvent::cq_error, number_);
  }
  if (!armed_) return false;
  const bool solicited_only = (*armed_ & MLX5_CQ_DB_REQ_NOT_SOL) != 0;
  const std::uint64_t unconsumed = (queue_.next_number() - *armed_) & count_bits;
  const std::uint64_t ignored = solicited_only ? queue_.next_number() - queue_.urgent_end() : 0;
  if (unconsumed <= ignored) return false;
  if (Events& events = setup_.completion_events; events.channel) {
    if (!events.channel->send(std::array{events.object})) return false;
    ++events.sent;
  }
  subscribers.tell(FirmwareEvent::completion, number_);
  ++notifications_;
  armed_.reset();
  return true;
}

Srq::Srq(Setup setup)
    : setup_(std::move(setup)),
      ring_({.entries = setup_.entries.bytes,
             .depth = setup_.depth,
             .stride = setup_.stride,
             .dbrec = setup_.dbrec.words(),
             .shared = true,
             .cyclic = setup_.cyclic,
             .domain = setup_.domain->number}) {
  for (const Place* place : {&setup_.entries, &setup_.dbrec})
    place->require_in_host("a shared receive queue");
  if (setup_.xrc_domain) {
    (*setup_.xrc_domain->queues)[setup_.number] = {&ring_, &setup_.cq->queue(),
                                                   setup_.domain->number, setup_.user_index};
  }
}

Srq::~Srq() {
  if (setup_.xrc_domain) setup_.xrc_domain->queues->erase(setup_.number);
}

void Srq::arm(std::uint32_t limit) {
  require_at_most("srq_limit", limit, setup_.depth - 1);
  limit_ = limit;
  taken_when_armed_ = ring_.taken();
}

bool Srq::step() {
  if (limit_ == 0 || ring_.taken() == taken_when_armed_ || ring_.posted() >= limit_) return false;
  limit_ = 0;
  setup_.events.raise(IBV_EVENT_SRQ_LIMIT_REACHED);
  subscribers.tell(FirmwareEvent::srq_limit, setup_.number);
  return true;
}

}  // namespace belfry::sim::vnic

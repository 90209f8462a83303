#include "src/runtime/memory/user_buffers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <string>
#include <utility>

#include <belfry/hal/base/error.hpp>

#include "src/bootstrap/gather.hpp"
#include "src/runtime/memory/nic_addresses.hpp"

namespace belfry {
namespace {

/// What a PE tells the others of the buffer that it wants to make symmetric.
struct BufferOffer {
  std::uint64_t bytes;
  std::uint64_t offset_in_page;
  hal::Mkey rkey;
  std::uint32_t is_registered;
};

/// Empty if the buffers can be one symmetric object. All PEs' WQEs call it by one address, and a
/// card needs that address to have the memory's own offset in its page.
std::string objection_to(const std::vector<BufferOffer>& offers) {
  for (std::size_t pe = 0; pe < offers.size(); ++pe) {
    const BufferOffer& offer = offers[pe];
    if (offer.is_registered == 0) return fmt::format("PE {} cannot register its buffer", pe);
    if (offer.bytes != offers[0].bytes) {
      return fmt::format(
          "a symmetric buffer has {} bytes on PE 0 but {} on PE {}; give every PE the same length",
          offers[0].bytes, offer.bytes, pe);
    }
    if (offer.offset_in_page != offers[0].offset_in_page) {
      return fmt::format(
          "a symmetric buffer starts {} bytes into a page on PE 0 but {} on PE {}; align it to {} "
          "bytes",
          offers[0].offset_in_page, offer.offset_in_page, pe, hal::page_bytes());
    }
  }
  return {};
}

}  // namespace

UserBuffers::UserBuffers(hal::Nic& nic, Bootstrap& bootstrap, const hal::Processor& gpu, Side& host,
                         Side* kernels, std::size_t first_index)
    : nic_(&nic), bootstrap_(&bootstrap), gpu_(gpu), sides_{&host} {
  if (kernels != nullptr) sides_.push_back(kernels);
  for (std::size_t i = Side::max_user_buffers; i-- > 0;) vacant_.push_back(first_index + i);
}

UserBuffers::Entry& UserBuffers::enter(std::span<std::byte> buffer,
                                       std::optional<std::size_t> slot) {
  const void* start = buffer.data();
  if (start == nullptr || buffer.empty() || buffer.size() > nic_addresses::spacing / 2) {
    throw Error(fmt::format("cannot register {} bytes at {}; give a buffer and its length",
                            buffer.size(), start));
  }
  if (const auto next = entries_.lower_bound(buffer.data() + buffer.size());
      next != entries_.begin()) {
    const auto& [other, entry] = *std::prev(next);
    if (other + entry.region.size > buffer.data()) {
      throw Error(fmt::format("the buffer at {} overlaps the one at {}; unregister that first",
                              start, static_cast<void*>(other)));
    }
  }
  if (slot && sides_.front()->overlaps_heap(buffer)) {
    throw Error(fmt::format("the buffer at {} is in the symmetric heap; use it as it is", start));
  }
  if (vacant_.empty()) {
    throw Error(fmt::format("{} buffers are registered already, which is the limit; unregister one",
                            entries_.size()));
  }

  const std::size_t index = vacant_.back();
  const bool in_gpu = gpu_.is_real_gpu() && gpu_.calls->is_gpu_memory(start);
  detail::Region region{};
  region.base = buffer.data();
  region.size = buffer.size();
  // A card needs a name to keep the place that the memory has within its page. The simulator must
  // not be shown that, since it changes from run to run.
  const std::size_t kept = nic_->traits().real ? hal::page_bytes() : sizeof(std::uint64_t);
  region.address = (slot ? nic_addresses::symmetric_buffers : nic_addresses::buffers) +
                   slot.value_or(index) * nic_addresses::spacing +
                   reinterpret_cast<std::uintptr_t>(start) % kept;
  region.chunk_shift = detail::Region::whole;
  region.in_gpu = in_gpu;
  auto registration =
      nic_->register_memory({.bytes = buffer,
                             .address = region.address,
                             .access = slot ? hal::Access::all() : hal::Access::local(),
                             .owner = in_gpu ? gpu_ : hal::Processor{}});
  if (in_gpu) sides_.back()->expect_writes_to_gpu(*nic_);
  vacant_.pop_back();
  return entries_[buffer.data()] = {region, index, slot, std::move(registration)};
}

void UserBuffers::show(const Entry& entry, std::span<const hal::Mkey> rkeys) {
  const hal::Mkey lkey(entry.registration->lkey());
  detail::Region region = entry.region;
  std::vector<std::byte*> copies(rkeys.size());
  for (Side* side : sides_) {
    region.opaque = region.in_gpu && side == sides_.front();
    if (entry.slot) copies.at(bootstrap_->placement().rank) = region.opaque ? nullptr : region.base;
    side->add_region(entry.index, {region, 1, {&lkey, 1}, rkeys, copies});
  }
}

UserBuffers::Entries::iterator UserBuffers::withdraw(Entries::iterator entry) {
  for (Side* side : sides_) {
    side->remove_region(entry->second.index);
    side->await_posted();
  }
  vacant_.push_back(entry->second.index);
  return entries_.erase(entry);
}

void UserBuffers::add(std::span<std::byte> buffer) {
  const std::scoped_lock lock(mutex_);
  show(enter(buffer, std::nullopt), {});
}

void UserBuffers::remove(void* start) {
  const std::scoped_lock lock(mutex_);
  const auto entry = entries_.find(static_cast<std::byte*>(start));
  if (entry == entries_.end()) throw Error(fmt::format("no registered buffer starts at {}", start));
  if (entry->second.slot) {
    throw Error(fmt::format(
        "the buffer at {} is symmetric; use the collective call to unregister it", start));
  }
  withdraw(entry);
}

void UserBuffers::remove_all() {
  const std::scoped_lock lock(mutex_);
  for (auto entry = entries_.begin(); entry != entries_.end();) {
    entry = entry->second.slot ? std::next(entry) : withdraw(entry);
  }
}

// Every PE adds and removes the same symmetric buffers, so all find the same.
std::size_t UserBuffers::free_slot() const {
  std::size_t slot = 0;
  while (std::ranges::any_of(entries_, [&](const auto& one) { return one.second.slot == slot; })) {
    ++slot;
  }
  return slot;
}

std::optional<std::size_t> UserBuffers::slot_at(void* start) const {
  const auto entry = entries_.find(static_cast<std::byte*>(start));
  return entry != entries_.end() ? entry->second.slot : std::nullopt;
}

bool UserBuffers::is_symmetric(void* start) {
  const std::scoped_lock lock(mutex_);
  return slot_at(start).has_value();
}

// These two let go of the mutex while they wait for other PEs, so that other threads may register
// local buffers.

void UserBuffers::add_symmetric(std::span<std::byte> buffer) {
  BufferOffer mine{
      buffer.size(), reinterpret_cast<std::uintptr_t>(buffer.data()) % hal::page_bytes(), {}, 0};
  std::string objection;
  try {
    const std::scoped_lock lock(mutex_);
    mine.rkey = hal::Mkey(enter(buffer, free_slot()).registration->rkey());
    mine.is_registered = 1;
  } catch (const Error& error) {
    objection = error.what();
  }
  const std::vector<BufferOffer> offers = gather(*bootstrap_, mine);
  if (!objection.empty()) throw Error(objection);

  const std::scoped_lock lock(mutex_);
  const auto entry = entries_.find(buffer.data());
  if (objection = objection_to(offers); !objection.empty()) {
    withdraw(entry);
    throw Error(objection);
  }
  std::vector<hal::Mkey> rkeys(offers.size());
  std::ranges::transform(offers, rkeys.begin(), &BufferOffer::rkey);
  show(entry->second, rkeys);
}

bool UserBuffers::remove_symmetric(void* start) {
  constexpr std::size_t none = Side::max_user_buffers;
  std::unique_lock lock(mutex_);
  const std::size_t slot = slot_at(start).value_or(none);
  lock.unlock();
  // A peer's key must outlast what any context has posted to it.
  for (const Side* side : sides_) side->await_posted();
  const std::vector<std::size_t> slots = gather(*bootstrap_, slot);
  if (const auto other = std::ranges::find_if(slots, [&](auto each) { return each != slots[0]; });
      other != slots.end()) {
    throw Error(fmt::format(
        "PE 0 and PE {} unregister different symmetric buffers; make the same calls on every PE",
        other - slots.begin()));
  }
  if (slot == none) return false;
  lock.lock();
  withdraw(entries_.find(static_cast<std::byte*>(start)));
  return true;
}

}  // namespace belfry

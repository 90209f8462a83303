#include "src/runtime/memory/user_buffers.hpp"

#include <fmt/core.h>

#include <iterator>
#include <utility>

#include <belfry/hal/base/error.hpp>

#include "src/runtime/memory/nic_addresses.hpp"

namespace belfry {

UserBuffers::UserBuffers(hal::Nic& nic, const hal::Processor& gpu, Side& host, Side* kernels,
                         std::size_t first_index)
    : nic_(&nic), gpu_(gpu), sides_{&host} {
  if (kernels != nullptr) sides_.push_back(kernels);
  for (std::size_t i = Side::max_user_buffers; i-- > 0;) vacant_.push_back(first_index + i);
}

void UserBuffers::add(std::span<std::byte> buffer) {
  const std::scoped_lock lock(mutex_);
  const void* start = buffer.data();
  if (start == nullptr || buffer.empty() || buffer.size() > nic_addresses::spacing / 2) {
    throw Error(fmt::format("cannot register {} bytes at {}; give a buffer and its length",
                            buffer.size(), start));
  }
  if (const auto next = entries_.lower_bound(buffer.data() + buffer.size());
      next != entries_.begin()) {
    const auto& [other, entry] = *std::prev(next);
    if (other + entry.bytes > buffer.data()) {
      throw Error(fmt::format("the buffer at {} overlaps the one at {}; unregister that first",
                              start, static_cast<void*>(other)));
    }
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
  region.address = nic_addresses::buffers + index * nic_addresses::spacing +
                   reinterpret_cast<std::uintptr_t>(start) % kept;
  region.chunk_shift = detail::Region::whole;
  region.in_gpu = in_gpu;
  auto registration = nic_->register_memory({.bytes = buffer,
                                             .address = region.address,
                                             .access = hal::Access::local(),
                                             .owner = in_gpu ? gpu_ : hal::Processor{}});
  if (in_gpu) sides_.back()->expect_writes_to_gpu(*nic_);
  const hal::Mkey key(registration->lkey());
  for (Side* side : sides_) {
    region.opaque = in_gpu && side == sides_.front();
    side->add_region(index, {region, 1, {&key, 1}, {}, {}});
  }
  entries_.emplace(buffer.data(), Entry{buffer.size(), index, std::move(registration)});
  vacant_.pop_back();
}

void UserBuffers::remove(void* start) {
  const std::scoped_lock lock(mutex_);
  const auto entry = entries_.find(static_cast<std::byte*>(start));
  if (entry == entries_.end()) throw Error(fmt::format("no registered buffer starts at {}", start));
  withdraw(entry->second);
  entries_.erase(entry);
}

void UserBuffers::remove_all() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [start, entry] : entries_) withdraw(entry);
  entries_.clear();
}

void UserBuffers::withdraw(const Entry& entry) {
  for (Side* side : sides_) {
    side->remove_region(entry.index);
    side->await_posted();
  }
  vacant_.push_back(entry.index);
}

}  // namespace belfry

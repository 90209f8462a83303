#include "sim/model/port.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "sim/model/withheld.hpp"

namespace belfry::sim {
namespace {

static_assert(std::atomic<QueueEntry>::is_always_lock_free);

/// A program may be polling the one end or updating the other, so both accesses are atomic.
/// Gives false if the bytes are not one word that is aligned at either end.
bool copy_word(std::byte* to, const std::byte* from, std::size_t bytes) {
  return hal::with_word_of(bytes, [&]<class Word>(Word word) {
    const auto aligned = [](const void* end) {
      return reinterpret_cast<std::uintptr_t>(end) % sizeof(Word) == 0;
    };
    if (aligned(from)) {
      word = __atomic_load_n(reinterpret_cast<const Word*>(from), __ATOMIC_ACQUIRE);
    } else if (aligned(to)) {
      std::memcpy(&word, from, sizeof word);
    } else {
      return false;
    }
    if (aligned(to)) {
      __atomic_store_n(reinterpret_cast<Word*>(to), word, __ATOMIC_RELEASE);
    } else {
      std::memcpy(to, &word, sizeof word);
    }
    return true;
  });
}

}  // namespace

Port::Port(hal::Mapping memory, bool in_this_process)
    : memory_(std::move(memory)),
      state_(reinterpret_cast<PortState*>(memory_.data())),
      in_this_process_(in_this_process) {}

KeyEntry* Port::add_key(const hal::Region& region, std::uint32_t domain) {
  // Entry 0 is never used, so that no key is 0. The others are taken in turn, and a key comes back
  // only after 256 rounds of them.
  for (std::uint32_t tried = 0; tried < PortState::max_keys; ++tried) {
    const std::uint32_t index = next_key_ % PortState::max_keys + 1;
    const std::uint32_t tag = (0x5a + next_key_++ / PortState::max_keys) & 0xff;
    KeyEntry& entry = state_->keys.at(index);
    if (entry.key != 0) continue;
    entry.domain = domain;
    entry.region = region;
    entry.key = index << 8 | tag;
    return &entry;
  }
  return nullptr;
}

Window Port::open(std::uint32_t key, std::uint64_t address, std::uint64_t bytes,
                  bool hal::Access::* right, std::uint32_t domain) {
  const std::uint32_t index = key >> 8;
  if (index == 0 || index >= state_->keys.size() ||
      state_->keys[index].key.load(std::memory_order_acquire) != key) {
    return {Refusal::unknown_key};
  }
  if (state_->keys[index].domain != domain) return {Refusal::wrong_domain};
  const hal::Region& region = state_->keys[index].region;
  const std::uint64_t offset = address - region.address;
  if (offset > region.bytes.size() || bytes > region.bytes.size() - offset) {
    return {Refusal::out_of_bounds};
  }
  if (right != nullptr && !(region.access.*right)) return {Refusal::access_denied};

  if (in_this_process_) {
    return {.bytes = region.bytes.data() + offset,
            .owner = region.owner,
            .observed = region.observed,
            .shares_atomics = region.shares_atomics,
            .withheld = withheld_for(region)};
  }
  if (region.shared.descriptor < 0) return {};
  return {.bytes = map_region(key, region) + offset};
}

std::optional<Span> Port::writable_span(std::uint32_t key) {
  if ((key >> 8) >= state_->keys.size() || state_->keys_revoked) return std::nullopt;
  const hal::Region& region = state_->keys[key >> 8].region;
  const Window whole = open(key, region.address, 0, &hal::Access::remote_write, 0);
  if (whole.bytes == nullptr || whole.owner.is_real_gpu() || whole.withheld != nullptr)
    return std::nullopt;
  return Span{{whole.bytes, region.bytes.size()}, region.address};
}

std::byte* Port::map_region(std::uint32_t key, const hal::Region& region) {
  std::atomic<const Mapped::value_type*>& recent = recent_[(key >> 8) % recent_.size()];
  const Mapped::value_type* found = recent.load(std::memory_order_acquire);
  if (found != nullptr && found->first == key) return found->second.data();

  const std::scoped_lock lock(mutex_);
  Mapped::value_type& entry = *mapped_.try_emplace(key).first;
  if (entry.second.data() == nullptr) {
    entry.second = hal::Mapping::attach(region.shared, region.shared_offset, region.bytes.size());
  }
  recent.store(&entry, std::memory_order_release);
  return entry.second.data();
}

void move_on_host(std::byte* to, const std::byte* from, std::size_t bytes) {
  if (copy_word(to, from, bytes)) return;
  // An inline write may be several lanes' flags, and memmove() stores some bytes twice.
  const auto place = reinterpret_cast<std::uintptr_t>(to);
  const bool overlaps = place - reinterpret_cast<std::uintptr_t>(from) < bytes;
  if (bytes > hal::max_wqe_bytes || overlaps) {
    std::memmove(to, from, bytes);
    return;
  }
  for (std::size_t done = 0, step = 0; done < bytes; done += step) {
    step = std::min(std::bit_floor(bytes - done),
                    std::size_t{1} << std::countr_zero((place + done) | 8));
    copy_word(to + done, from + done, step);
  }
}

void move_bytes(const Window& to, const Window& from, std::size_t bytes) {
  if (bytes == 0) return;  // An empty message has no buffer.
  if (from.withheld != nullptr) from.withheld->will_read({from.bytes, bytes});
  if (to.withheld != nullptr) {
    to.withheld->write(to.bytes, {from.bytes, bytes});
  } else if (to.owner.is_real_gpu() || from.owner.is_real_gpu()) {
    hal::copy_with(to.owner.is_real_gpu() ? to.owner : from.owner, to.bytes, from.bytes, bytes);
  } else {
    move_on_host(to.bytes, from.bytes, bytes);
  }
}

}  // namespace belfry::sim

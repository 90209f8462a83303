#include "sim/model/port.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "hal/nic/soft/dma.hpp"
#include "sim/model/trace_hooks.hpp"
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

std::uint32_t Port::take_key() {
  // Entry 0 is never used, so that no key is 0. The others are taken in turn, and a key comes back
  // only after 256 rounds of them.
  for (std::uint32_t tried = 0; tried < PortState::max_keys; ++tried) {
    const std::uint32_t index = next_key_ % PortState::max_keys + 1;
    const std::uint32_t tag = (0x5a + next_key_++ / PortState::max_keys) & 0xff;
    if (state_->keys.at(index).key == 0) return index << 8 | tag;
  }
  return 0;
}

KeyEntry* Port::add_key(const hal::Region& region, std::uint32_t domain) {
  const std::uint32_t key = take_key();
  if (key == 0) return nullptr;
  KeyEntry& entry = state_->keys.at(key >> 8);
  entry.domain = domain;
  entry.region = region;
  entry.key = key;
  return &entry;
}

IndirectKey* Port::add_indirect_key(IndirectKey key) {
  // In a UMR's list, 0x400 in place of a key starts a repeating block.
  std::uint32_t index = take_key() >> 8;
  if (index == 4) index = take_key() >> 8;
  if (index == 0 || index == 4) return nullptr;
  state_->keys.at(index).key = KeyEntry::indirect;
  key.key = index << 8 | (key.key & 0xff);
  IndirectKey& added = indirect_keys_[index] = std::move(key);
  note_change(added);
  return &added;
}

void Port::remove_indirect_key(const IndirectKey& key) {
  const std::uint32_t index = key.key >> 8;
  if (trace_hooks_ != nullptr) trace_hooks_->key_removed(key.key);
  state_->keys.at(index).key = 0;
  indirect_keys_.erase(index);
}

IndirectKey* Port::indirect_key(std::uint32_t key) {
  const auto found = indirect_keys_.find(key >> 8);
  return found != indirect_keys_.end() ? &found->second : nullptr;
}

void Port::note_change(const IndirectKey& key) const {
  if (trace_hooks_ == nullptr) return;
  if (key.free) {
    trace_hooks_->key_removed(key.key);
  } else {
    trace_hooks_->key_set(key.key, key.address, key.bytes, key.access, key.domain);
  }
}

Window Port::open_indirect(std::uint32_t key, std::uint64_t address, std::uint64_t bytes,
                           bool hal::Access::* right, std::uint32_t domain) {
  constexpr int deepest = 4;
  // Whatever the outer key grants, those behind it need only let the NIC itself write.
  bool hal::Access::* const inner_right =
      right == nullptr || right == &hal::Access::remote_read ? nullptr : &hal::Access::local_write;
  for (int depth = 0; depth < deepest; ++depth) {
    const IndirectKey* found = indirect_key(key);
    const auto refused = [&](Refusal why) {
      return Window{depth == 0 ? why : Refusal::bad_indirection};
    };
    if (found == nullptr || found->free || found->key != key) return refused(Refusal::unknown_key);
    if (found->domain != domain) return refused(Refusal::wrong_domain);
    const std::uint64_t offset = address - found->address;
    if (offset > found->bytes || bytes > found->bytes - offset)
      return refused(Refusal::out_of_bounds);
    if (right != nullptr && !(found->access.*right)) return refused(Refusal::access_denied);
    const std::optional<IndirectKey::Entry> piece = found->piece_at(offset);
    if (!piece) break;

    key = piece->key;
    address = piece->address;
    bytes = std::min({bytes, piece->bytes, std::uint64_t{UINT32_MAX}});
    right = inner_right;
    if (indirect_key(key) != nullptr) continue;
    Window window = open(key, address, bytes, right, domain);
    if (window.refusal != Refusal::none) break;
    window.piece = static_cast<std::uint32_t>(bytes);
    return window;
  }
  return {Refusal::bad_indirection};
}

Window Port::open(std::uint32_t key, std::uint64_t address, std::uint64_t bytes,
                  bool hal::Access::* right, std::uint32_t domain) {
  const std::uint32_t index = key >> 8;
  if (index == 0 || index >= state_->keys.size() ||
      state_->keys[index].key.load(std::memory_order_acquire) != key) {
    return open_indirect(key, address, bytes, right, domain);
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
  if (whole.refusal != Refusal::none || whole.withheld != nullptr) return std::nullopt;
  const std::size_t size = region.bytes.size();
  if (whole.bytes != nullptr) return Span{{whole.bytes, size}, region.address, whole.owner};
  const std::size_t offset =
      reinterpret_cast<std::uintptr_t>(region.bytes.data()) - gpu_view_.theirs;
  if (offset >= gpu_view_.ours.size() || size > gpu_view_.ours.size() - offset) return std::nullopt;
  return Span{gpu_view_.ours.subspan(offset, size), region.address, gpu_view_.gpu};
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
    hal::dma_copy(to.owner.is_real_gpu() ? to.owner : from.owner, to.bytes, from.bytes, bytes);
  } else {
    move_on_host(to.bytes, from.bytes, bytes);
  }
}

}  // namespace belfry::sim

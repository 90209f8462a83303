#include "hal/nic/soft/scatter.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <utility>

namespace belfry::hal {
namespace {

constexpr std::uint32_t scatter_slot_bits = 13;
static_assert(1U << scatter_slot_bits == 2 * ScatterList::capacity);

}  // namespace

Scatter::Scatter(const Processor& gpu, bool in_order)
    : launches_(gpu),
      in_order_(in_order),
      memory_(Mapping::pinned(gpu, round_up(sizeof(ScatterList), page_bytes()))),
      list_(reinterpret_cast<ScatterList*>(memory_.data())),
      entry_in_slot_(1U << scatter_slot_bits),
      slot_of_entry_(ScatterList::capacity) {}

void Scatter::add(std::byte* to, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const std::size_t lead = reinterpret_cast<std::uintptr_t>(to) % ScatterList::word_bytes;
    const std::size_t part = std::min(bytes.size(), ScatterList::word_bytes - lead);
    if (count_ == ScatterList::capacity) land();
    const std::uint32_t entry = entry_for(reinterpret_cast<std::uint64_t*>(to - lead));
    std::memcpy(reinterpret_cast<std::byte*>(&list_->values[entry]) + lead, bytes.data(), part);
    list_->masks[entry] |= static_cast<std::uint8_t>(((1U << part) - 1) << lead);
    to += part;
    bytes = bytes.subspan(part);
  }
}

std::uint32_t Scatter::entry_for(std::uint64_t* word) {
  if (!in_order_) {
    const std::uint64_t hash = reinterpret_cast<std::uintptr_t>(word) * 0x9e3779b97f4a7c15;
    std::size_t slot = hash >> (64 - scatter_slot_bits);
    for (;; slot = (slot + 1) % (1U << scatter_slot_bits)) {
      const std::uint32_t entry = entry_in_slot_[slot];
      if (entry >= count_ || slot_of_entry_[entry] != slot) break;
      if (list_->words[entry] == word) return entry;
    }
    entry_in_slot_[slot] = static_cast<std::uint16_t>(count_);
    slot_of_entry_[count_] = static_cast<std::uint16_t>(slot);
  }
  list_->words[count_] = word;
  list_->masks[count_] = 0;
  return count_++;
}

void Scatter::land() {
  const std::uint32_t count = std::exchange(count_, 0);
  if (count != 0 && (is_one_run(count) || !launches_.run(ScatterTask{list_, count, in_order_})))
    copy_runs(count);
}

/// One copy is quicker than a kernel, unless a piece of it has fewer than 4 bytes.
bool Scatter::is_one_run(std::uint32_t count) const {
  if (count == 1 && (list_->masks[0] == 0x0f || list_->masks[0] == 0xf0)) return true;
  for (std::uint32_t i = 0; i < count; ++i) {
    if (list_->words[i] != list_->words[0] + i || list_->masks[i] != ScatterList::whole)
      return false;
  }
  return count == 1 || !in_order_;
}

std::vector<GpuWrite> Scatter::runs_of(std::uint32_t count) const {
  std::vector<GpuWrite> runs;
  for (std::uint32_t entry = 0; entry < count; ++entry) {
    for (std::uint32_t i = 0; i < ScatterList::word_bytes; ++i) {
      if ((list_->masks[entry] >> i & 1) == 0) continue;
      std::byte* place = reinterpret_cast<std::byte*>(list_->words[entry]) + i;
      const std::byte* value = reinterpret_cast<std::byte*>(&list_->values[entry]) + i;
      // The words of one run may land in any order.
      if (!runs.empty() && (i != 0 || !in_order_)) {
        auto& [to, bytes] = runs.back();
        if (to + bytes.size() == place && bytes.data() + bytes.size() == value) {
          bytes = {bytes.data(), bytes.size() + 1};
          continue;
        }
      }
      runs.push_back({place, {value, 1}});
    }
  }
  return runs;
}

// A copy takes microseconds, or far longer while many threads poll host memory. So a few copies
// show whether the rest would take longer than the wait for a kernel in another context.
void Scatter::copy_runs(std::uint32_t count) {
  constexpr std::size_t runs_at_once = 8;
  const std::chrono::microseconds turn{gpu().calls->side->turn_us};
  const std::vector<GpuWrite> runs = runs_of(count);
  for (std::span left(runs);;) {
    const Scheduler::Duration start = free_running().now();
    const std::size_t taken = std::min(left.size(), runs_at_once);
    dma_write(gpu(), left.first(taken));
    left = left.subspan(taken);
    if (left.empty()) return;
    if ((free_running().now() - start) * std::ssize(left) / std::ptrdiff_t{runs_at_once} < turn)
      continue;

    // No byte is written twice, since a kernel may have changed it in between.
    const std::size_t done =
        left.front().bytes.data() - reinterpret_cast<std::byte*>(list_->values);
    const std::size_t entry = done / ScatterList::word_bytes;
    std::fill_n(list_->masks, entry, 0);
    list_->masks[entry] &=
        static_cast<std::uint8_t>(ScatterList::whole << done % ScatterList::word_bytes);
    run_apart(gpu(), ScatterTask{list_, count, in_order_});
    return;
  }
}

}  // namespace belfry::hal

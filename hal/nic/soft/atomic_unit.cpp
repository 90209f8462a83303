#include "hal/nic/soft/atomic_unit.hpp"

#include <atomic>

#include "hal/gpu/device_memory.hpp"

namespace belfry::hal {
namespace {

template <class Word>
std::uint64_t apply_on_host(std::byte* place, const AtomicUpdate& update) {
  const std::atomic_ref<Word> word(*reinterpret_cast<Word*>(place));
  Word old = word.load();
  for (;;) {
    const auto next = static_cast<Word>(update.applied_to(old));
    // A fetch, or a comparison that fails, writes nothing.
    if (next == old || word.compare_exchange_weak(old, next)) return old;
  }
}

}  // namespace

std::uint64_t apply_atomic(std::byte* word, const AtomicUpdate& update, const Processor& owner,
                           bool shares_atomics) {
  if (!owner.is_real_gpu()) {
    return update.bytes == 4 ? apply_on_host<std::uint32_t>(word, update)
                             : apply_on_host<std::uint64_t>(word, update);
  }
  if (shares_atomics) return owner.calls->update(owner.device, word, update);
  // Copies need no room on the GPU.
  std::uint64_t old = 0;
  copy_with(owner, &old, word, update.bytes);
  const std::uint64_t next = update.applied_to(old);
  if (next != old) copy_with(owner, word, &next, update.bytes);
  return old;
}

}  // namespace belfry::hal

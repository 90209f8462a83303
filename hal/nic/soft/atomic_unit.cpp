#include "hal/nic/soft/atomic_unit.hpp"

#include <atomic>
#include <map>
#include <mutex>

#include "hal/gpu/side_launches.hpp"
#include "hal/nic/soft/dma.hpp"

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

/// Atomics by a kernel, which are atomic against the program's kernels on an NVIDIA GPU.
class KernelAtomics {
 public:
  /// None is ever destroyed, so that no NIC waits for kernels as it ends.
  static KernelAtomics& of(const Processor& gpu) {
    static std::mutex mutex;
    static auto* const all = new std::map<int, KernelAtomics>;
    const std::scoped_lock lock(mutex);
    return all->try_emplace(gpu.device, gpu).first->second;
  }

  explicit KernelAtomics(const Processor& gpu)
      : launches_(gpu), old_(Mapping::pinned(gpu, page_bytes())) {}

  std::uint64_t apply(std::byte* word, const AtomicUpdate& update) {
    const std::scoped_lock lock(mutex_);
    const UpdateTask task{word, update, reinterpret_cast<std::uint64_t*>(old_.data())};
    if (!launches_.run(task)) run_apart(launches_.gpu(), task);
    return *task.old;
  }

 private:
  std::mutex mutex_;
  SideLaunches launches_;
  Mapping old_;
};

}  // namespace

void prepare_atomics(const Processor& owner, bool shares_atomics) {
  if (shares_atomics && owner.is_cuda()) KernelAtomics::of(owner);
}

std::uint64_t apply_atomic(std::byte* word, const AtomicUpdate& update, const Processor& owner,
                           bool shares_atomics) {
  if (!owner.is_real_gpu()) {
    return update.bytes == 4 ? apply_on_host<std::uint32_t>(word, update)
                             : apply_on_host<std::uint64_t>(word, update);
  }
  if (shares_atomics && owner.is_cuda()) return KernelAtomics::of(owner).apply(word, update);
  if (shares_atomics) return owner.calls->update(owner.device, word, update);
  // Copies need no room on the GPU.
  std::uint64_t old = 0;
  dma_copy(owner, &old, word, update.bytes);
  const std::uint64_t next = update.applied_to(old);
  if (next != old) dma_copy(owner, word, &next, update.bytes);
  return old;
}

}  // namespace belfry::hal

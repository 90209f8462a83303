#include "hal/gpu/side_launches.hpp"

#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "hal/gpu/cuda/dma_engine.hpp"

namespace belfry::hal {
namespace {

/// It lasts as long as its context, which must be current.
void* stream_apart(const Processor& gpu) {
  static std::mutex mutex;
  static auto* const streams = new std::map<int, void*>;
  const std::scoped_lock lock(mutex);
  void*& stream = (*streams)[gpu.device];
  if (stream == nullptr) stream = gpu.calls->side->open(gpu.device);
  return stream;
}

/// Calls `use(stream)` in the DMA engine's context.
template <class Use>
void with_stream_apart(const Processor& gpu, Use use) {
  std::optional<cuda_driver::InContext> apart;
  if (gpu.is_cuda()) apart.emplace(cuda_driver::dma_context(gpu.device));
  use(stream_apart(gpu));
}

}  // namespace

SideLaunches::SideLaunches(const Processor& gpu)
    : gpu_(gpu),
      board_(Mapping::pinned(gpu, page_bytes())),
      gate_(gpu, sizeof(Permit::Gate)),
      permit_{reinterpret_cast<Permit::Board*>(board_.data()),
              static_cast<Permit::Gate*>(gate_.data()), 0},
      stream_(gpu.calls->side->open(gpu.device), gpu.calls->side->close) {}

std::uint32_t SideLaunches::progress() const {
  return __atomic_load_n(&permit_.board->progress, __ATOMIC_SEQ_CST);
}

bool SideLaunches::offer(std::function<void()> launch) {
  if (!launcher_.is_idle()) return false;
  const SideCalls& side = *gpu_.calls->side;
  permit_.ticket += 2;
  __atomic_store_n(&permit_.board->progress, Permit::queued, __ATOMIC_SEQ_CST);
  __atomic_store_n(&permit_.board->wanted, 1, __ATOMIC_SEQ_CST);
  launcher_.start([this, &side, queue_kernel = std::move(launch)] {
    queue_kernel();
    side.await(stream_.get());
  });
  if (!launcher_.await(std::chrono::microseconds{side.patience_us}) &&
      progress() == Permit::queued) {
    __atomic_store_n(&permit_.board->wanted, 0, __ATOMIC_SEQ_CST);
    if (progress() == Permit::queued) return false;
  }
  // One block has found room. The others can have that room after it, so the kernel will end.
  launcher_.await();
  return progress() != Permit::declined;
}

void prepare_apart(const Processor& gpu) {
  with_stream_apart(gpu, [](void* /*stream*/) {});
}

void run_apart(const Processor& gpu, const ScatterTask& task) {
  with_stream_apart(gpu, [&](void* stream) {
    gpu.calls->side->scatter(gpu.device, stream, Permit{}, task);
    gpu.calls->side->await(stream);
  });
}

void run_apart(const Processor& gpu, const UpdateTask& task) {
  with_stream_apart(gpu, [&](void* stream) {
    gpu.calls->side->update(gpu.device, stream, Permit{}, task);
    gpu.calls->side->await(stream);
  });
}

}  // namespace belfry::hal

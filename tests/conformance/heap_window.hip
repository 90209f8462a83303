#include "tests/conformance/heap_window.hpp"

#include <hip/hip_runtime.h>
#include <sys/mman.h>

#include <csignal>
#include <cstring>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include <belfry/hal/base/checker_hooks.hpp>
#include <belfry/hal/gpu/hip_device.hpp>

#include "hal/base/mapping.hpp"

namespace belfry::test {
namespace {

using hal::gpu_runtime::check;

constexpr std::size_t block_bytes = 256 << 10;

/// Other PEs may be writing the bytes in between.
__global__ void store_changes(std::byte* block, const std::byte* before, const std::byte* after) {
  const std::size_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (before[i] != after[i]) block[i] = after[i];
}

class Window final : public hal::CheckerHooks {
 public:
  explicit Window(std::span<std::byte> heap)
      : heap_(heap), copy_(hal::Mapping::create(heap.size(), /*shared=*/true)) {
    // The GPU's driver only keeps these addresses from being used for anything else.
    if (mmap(heap.data(), heap.size(), PROT_NONE, MAP_FIXED | MAP_SHARED, copy_.name().descriptor,
             0) == MAP_FAILED) {
      throw Error("cannot map a window over the heap");
    }
    check(hipStreamCreateWithFlags(&stream_, hipStreamNonBlocking), "create a stream");
    check(hipHostMalloc(&pinned_, 2 * block_bytes), "pin a buffer");
  }
  ~Window() override {
    static_cast<void>(hipStreamDestroy(stream_));
    static_cast<void>(hipHostFree(pinned_));
  }
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;

  /// Gives false if the address is not the heap's.
  bool fetch(const std::byte* address) {
    const auto offset =
        static_cast<std::size_t>(address - heap_.data()) / block_bytes * block_bytes;
    if (offset >= heap_.size()) return false;
    const std::scoped_lock lock(mutex_);
    if (fetched_.contains(offset)) return true;
    const hal::gpu_runtime::OnDevice on(device_);
    check(hipMemcpyAsync(pinned_, &heap_[offset], block_bytes, hipMemcpyDeviceToHost, stream_),
          "read the heap");
    check(hipStreamSynchronize(stream_), "read the heap");
    fetched_[offset].assign(pinned_, pinned_ + block_bytes);
    std::memcpy(copy_.data() + offset, pinned_, block_bytes);
    return mprotect(&heap_[offset], block_bytes, PROT_READ | PROT_WRITE) == 0;
  }

  void settle() {
    const std::scoped_lock lock(mutex_);
    for (const auto& [offset, before] : fetched_) {
      mprotect(&heap_[offset], block_bytes, PROT_NONE);
      if (std::memcmp(before.data(), copy_.data() + offset, block_bytes) == 0) continue;
      const hal::gpu_runtime::OnDevice on(device_);
      std::memcpy(pinned_, before.data(), block_bytes);
      std::memcpy(pinned_ + block_bytes, copy_.data() + offset, block_bytes);
      constexpr unsigned threads = 256;
      hipLaunchKernelGGL(store_changes, dim3(block_bytes / threads), dim3(threads), 0, stream_,
                         &heap_[offset], pinned_, pinned_ + block_bytes);
      check(hipStreamSynchronize(stream_), "write the heap");
    }
    fetched_.clear();
  }

  void begin(const hal::Call&, hal::Callers) override { settle(); }
  void end(std::uint64_t) override { settle(); }

  void refine(hal::WordUpdate::Type, const void*) override {}
  void touch(const hal::Extent&, bool) override {}
  void look(const hal::Look&) override {}
  void set_library_state(const void* /*base*/, std::uint64_t /*bytes*/) override {}
  void refuse(const char*) override {}
  void map_heap(int, const void*, std::uint64_t) override {}
  void release(const void*, std::uint64_t, bool) override {}
  void acquire(const void*, std::uint64_t) override {}
  void begin_kernel(std::uint64_t, std::uint64_t, unsigned, unsigned) override {}
  void end_kernel() override {}
  void note_storage(const hal::Storage&) override {}
  void serve_device(int) override {}
  void begin_thread() override {}
  void end_thread() override {}
  void come_to_named_barrier(unsigned, bool) override {}
  void open_barrier(BarrierScope, std::uint64_t, unsigned, std::uint64_t) override {}

 private:
  std::span<std::byte> heap_;
  hal::Mapping copy_;  ///< The window's pages, at another address where they never fault.
  int device_ = hal::gpu_runtime::current_device();
  hipStream_t stream_ = nullptr;
  std::byte* pinned_ = nullptr;
  std::mutex mutex_;
  std::map<std::size_t, std::vector<std::byte>> fetched_;  ///< By offset, as the GPU had them.
};

std::optional<Window> window;
struct sigaction earlier_action;

void on_fault(int signal, siginfo_t* fault, void* /*context*/) {
  // After a return the access is made again.
  if (!window || !window->fetch(static_cast<const std::byte*>(fault->si_addr))) {
    sigaction(signal, &earlier_action, nullptr);
  }
}

}  // namespace

void open_heap_window(std::span<std::byte> heap) {
  if (!window) window.emplace(heap);
  hal::current_task().checker = &*window;
  // doctest sets a handler of its own for each case.
  struct sigaction action{};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO;
  struct sigaction present{};
  sigaction(SIGSEGV, &action, &present);
  if (present.sa_sigaction != on_fault) earlier_action = present;
}

void settle_heap_window() {
  if (window) window->settle();
}

void close_heap_window() {
  if (!window) return;
  hal::current_task().checker = nullptr;
  window.reset();
}

}  // namespace belfry::test

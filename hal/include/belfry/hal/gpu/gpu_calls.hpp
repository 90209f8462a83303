#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace belfry::hal {

struct AtomicUpdate;
struct CopyTask;
struct Permit;
struct ScatterTask;
struct UpdateTask;

/// Lets another process of the same node map an allocation of GPU memory.
using GpuMemoryName = std::array<std::byte, 64>;

/// A PCI address such as 0000:3B:00.0, ended by a zero.
using BusId = std::array<char, 32>;

/// GPU memory as a file that a NIC's driver can map. The receiver closes it.
struct DmaBuffer {
  int descriptor = -1;       ///< Negative: the GPU's driver exports none.
  std::uint64_t offset = 0;  ///< Where in the file the memory starts.
};

/// The part of GpuCalls that runs a software NIC's kernels: see side_work.hpp.
struct SideCalls {
  /// Loads the kernels into the thread's context, and gives a stream for them.
  void* (*open)(int device);
  // These three queue a kernel, which starts when the GPU has room for it. A call of the program's
  // can hold them up.
  void (*scatter)(int device, void* stream, const Permit& permit, const ScatterTask& task);
  void (*copy)(int device, void* stream, const Permit& permit, const CopyTask& task);
  void (*update)(int device, void* stream, const Permit& permit, const UpdateTask& task);
  /// Waits for the stream's kernels, and so does close().
  void (*await)(void* stream);
  void (*close)(void* stream) noexcept;
  /// How long a kernel may take to start. It is about what a full ring's writes cost without one.
  std::uint32_t patience_us = 500;
  /// How long a context waits for its turn on a GPU that another context keeps busy.
  std::uint32_t turn_us = 2400;
};

/// The library links no GPU runtime. A program lends it this table instead (see gpu_runtime.hpp).
/// Each call throws Error if the runtime refuses it. `device` is the runtime's number for a GPU.
struct GpuCalls {
  /// Kernels run on the host's processor, so its memory is theirs.
  bool emulated;
  int (*current_device)();
  /// Zeroed memory of the GPU.
  void* (*allocate)(int device, std::size_t bytes);
  /// Waits for every running kernel.
  void (*release)(void* memory) noexcept;
  /// Lets kernels reach host memory, and gives the address that they must use for it.
  void* (*pin)(int device, void* memory, std::size_t bytes);
  void (*unpin)(void* memory) noexcept;
  /// Copies in any direction and waits for the copy, but not for running kernels. A copy within
  /// the GPU may be a kernel itself, and then waits for room.
  void (*copy)(int device, void* to, const void* from, std::size_t bytes);
  /// Waits for every running kernel, whatever becomes of it.
  void (*synchronize)(int device) noexcept;
  /// Whether kernels can do atomics on pinned host memory.
  bool (*has_host_atomics)(int device);
  /// Zeroes GPU memory, without waiting for running kernels.
  void (*clear)(int device, void* memory, std::size_t bytes);

  // The CPU executor has none of the rest.

  /// Whether the host's processor is unable to follow this pointer.
  bool (*is_gpu_memory)(const void* pointer);
  /// Of what allocate_shared() gave.
  GpuMemoryName (*name_of)(int device, void* allocation);
  void* (*open)(int device, const GpuMemoryName& name);
  void (*close)(void* opened) noexcept;
  /// Updates a word of GPU memory atomically against kernels, and gives its old value. It runs a
  /// kernel of one thread, so it waits if the GPU has no room for one. Null if `is_cuda`.
  std::uint64_t (*update)(int device, void* word, const AtomicUpdate& update);

  BusId (*bus_id)(int device) = nullptr;
  /// Gives the address at which kernels reach a page of a NIC's registers, or null if the driver
  /// refuses. unpin() undoes it.
  void* (*map_doorbell)(int device, void* page, std::size_t bytes) = nullptr;
  /// Readies whole pages of GPU memory for a NIC.
  DmaBuffer (*export_memory)(int device, void* memory, std::size_t bytes) = nullptr;
  /// Whether a running kernel sees a NIC's writes to GPU memory in their order.
  bool (*orders_nic_writes)(int device) = nullptr;
  /// As allocate(), for memory that a NIC or the host reads and writes while kernels run.
  void* (*allocate_shared)(int device, std::size_t bytes) = nullptr;
  /// As release(), for that memory.
  void (*release_shared)(void* memory) noexcept = nullptr;
  /// Whether the host's loads and stores reach what allocate_shared() gives.
  bool (*host_reaches_shared)(int device) = nullptr;
  /// Whether pin() may give another address than the host's.
  bool pins_may_move = false;
  /// What to tell a user for whom map_doorbell() fails.
  const char* doorbell_remedy = "Its driver refuses";
  /// Runs the kernel of <belfry/detail/self_test.hpp> on a KernelTrial, and waits for it.
  void (*run_self_test)(int device, const void* trial) = nullptr;
  /// Whether the calling thread is known to have chosen its GPU. Asking chooses none.
  bool (*is_chosen)() = nullptr;
  /// Null on AMD's GPUs.
  const SideCalls* side = nullptr;
  /// The library may call NVIDIA's driver, which the program has loaded.
  bool is_cuda = false;

  /// Only the CPU executor has this. It learns that `owner` takes these bytes of the host's for GPU
  /// memory. A null `base` takes back all of that owner's.
  void (*count_as_gpu_memory)(const void* owner, const void* base, std::size_t bytes) = nullptr;
};

/// The CPU executor's table.
const GpuCalls& emulated_gpu_calls();

/// One GPU, or the host if `calls` is null.
struct Processor {
  const GpuCalls* calls = nullptr;
  int device = 0;

  /// It has memory of its own, and its stores cannot be trapped or observed.
  [[nodiscard]] bool is_real_gpu() const { return calls != nullptr && !calls->emulated; }
  [[nodiscard]] bool is_cuda() const { return calls != nullptr && calls->is_cuda; }
  [[nodiscard]] bool is(const Processor& other) const {
    return calls == other.calls && device == other.device;
  }
};

}  // namespace belfry::hal

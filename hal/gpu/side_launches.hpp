// The host's side of <belfry/hal/gpu/side_work.hpp>.
#pragma once

#include <functional>
#include <memory>

#include <belfry/hal/gpu/side_work.hpp>

#include "hal/base/call_thread.hpp"
#include "hal/gpu/device_memory.hpp"

namespace belfry::hal {

/// Runs kernels on a real GPU, for one caller at a time, unless the GPU has no room for them or a
/// call of the program's holds them up.
class SideLaunches {
 public:
  /// It may wait for running kernels, and so may its destructor.
  explicit SideLaunches(const Processor& gpu);

  /// Whether the GPU's runtime has what this needs.
  [[nodiscard]] static bool work_on(const Processor& gpu) {
    return gpu.is_real_gpu() && gpu.calls->side != nullptr;
  }
  [[nodiscard]] const Processor& gpu() const { return gpu_; }

  /// Gives true once the task is done, or false if no kernel has begun it and none ever will.
  bool run(const ScatterTask& task) { return run(gpu_.calls->side->scatter, task); }
  bool run(const CopyTask& task) { return run(gpu_.calls->side->copy, task); }
  bool run(const UpdateTask& task) { return run(gpu_.calls->side->update, task); }

 private:
  template <class Task>
  bool run(void (*launch)(int, void*, const Permit&, const Task&), const Task& task) {
    return offer([this, launch, task] { launch(gpu_.device, stream_.get(), permit_, task); });
  }
  bool offer(std::function<void()> launch);
  [[nodiscard]] std::uint32_t progress() const;

  Processor gpu_;
  Mapping board_;
  DeviceBytes gate_;
  Permit permit_;
  std::unique_ptr<void, void (*)(void*) noexcept> stream_;
  /// It is busy until a withdrawn launch has declined, which takes the board and the gate.
  CallThread launcher_;
};

// These run a kernel in the DMA engine's context, and wait for it. Nothing holds it up there and it
// needs no room, but it waits for that context's turn. Any task may call them.

/// Loads the kernels there.
void prepare_apart(const Processor& gpu);
void run_apart(const Processor& gpu, const ScatterTask& task);
void run_apart(const Processor& gpu, const UpdateTask& task);

}  // namespace belfry::hal

// The host's side of <belfry/hal/gpu/side_work.hpp>.
#pragma once

#include <memory>

#include <belfry/hal/gpu/side_work.hpp>

#include "hal/gpu/device_memory.hpp"

namespace belfry::hal {

/// Runs kernels on a real GPU, for one caller at a time, unless the GPU has no room for them.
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

 private:
  template <class Task>
  bool run(void (*launch)(int, void*, const Permit&, const Task&), const Task& task) {
    if (!offer()) return false;
    launch(gpu_.device, stream_.get(), permit_, task);
    return finish();
  }
  bool offer();
  bool finish();
  [[nodiscard]] std::uint32_t progress() const;

  Processor gpu_;
  Mapping board_;
  DeviceBytes gate_;
  Permit permit_;
  bool withdrawn_ = false;  ///< Of the last launch.
  /// Closing it waits for a withdrawn launch, which still uses the board and the gate.
  std::unique_ptr<void, void (*)(void*) noexcept> stream_;
};

}  // namespace belfry::hal

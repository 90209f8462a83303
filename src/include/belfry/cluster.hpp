// A whole job in one process, on the simulated NIC. It is for tests, and for several PEs on one
// GPU.
#pragma once

#include <functional>
#include <memory>

#include <belfry/hal/gpu/gpu_runtime.hpp>
#include <belfry/runtime.hpp>
#include <belfry/settings.hpp>
#include <belfry/sim/options.hpp>

namespace belfry {

/// These calls of Cluster are the same on every GPU platform.
class HostCluster {
 public:
  /// The simulator's options as tests want them: with its audit of queue words on.
  static sim::Options strict() {
    sim::Options options;
    options.audit = true;
    return options;
  }

  HostCluster(int n_pes, const Settings& settings, const sim::Options& options,
              const hal::GpuCalls* gpu);
  ~HostCluster();
  HostCluster(const HostCluster&) = delete;
  HostCluster& operator=(const HostCluster&) = delete;

  /// From within run(): the PE's NIC fetches no WQE until resume(). It still answers its peers.
  void stall(int pe);
  void resume(int pe);
  /// What the PE's NIC has seen, in the run that is under way or else in the last one.
  [[nodiscard]] sim::Marks marks(int pe) const;

 protected:
  void run_each(const std::function<void(detail::Pe&)>& body);

 private:
  class State;
  std::unique_ptr<State> state_;
};

inline namespace BELFRY_PLATFORM {

class Cluster : public HostCluster {
 public:
  /// Throws Error if the number of PEs or a setting is out of range.
  explicit Cluster(int n_pes, const Settings& settings = {}, const sim::Options& options = strict())
      : HostCluster(n_pes, settings, options, &hal::gpu_calls()) {}

  /// Starts the PEs afresh, calls `body(Runtime&)` on a task of each, and finishes them. If the job
  /// fails it throws the first cause: what a body threw, or else an Error.
  ///
  /// On a real GPU each PE needs a non-blocking stream of its own, and must not wait for the whole
  /// device, or free its memory, while another PE's kernel is waiting for it.
  template <class Body>
  void run(Body body) {
    run_each([&body](detail::Pe& pe) {
      Runtime runtime(pe);
      body(runtime);
    });
  }
};

}  // namespace BELFRY_PLATFORM
}  // namespace belfry

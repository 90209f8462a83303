#include "hal/gpu/cpu/operation.hpp"

#include <utility>

#include "hal/gpu/cpu/kernel.hpp"
#include "hal/gpu/cpu/machine.hpp"
#include "hal/gpu/cpu/variables.hpp"

namespace belfry::hal::executor {

Made make_host_call(hipHostFn_t function, void* data) {
  if (function == nullptr) return {hipErrorInvalidValue};
  return {hipSuccess, {hipGraphNodeTypeHost, [function, data] { function(data); }}};
}

std::function<bool(FiberPool&)> one_run_of(Operation operation) {
  if (operation.type != hipGraphNodeTypeKernel) {
    return [action = std::move(operation.on_host)](FiberPool&) {
      if (action) action();
      return true;
    };
  }
  Machine::State& machine = this_machine();
  const std::uint64_t seed = Random(machine.options.scatter_seed).next() + machine.launches++;
  const std::size_t files = find_variables();
  // The body is moved, so that the stream frees it. ThreadSanitizer cannot see a reference count
  // in here unless the library is built with it.
  return [&machine, launch = operation.launch, body = std::move(operation.body), seed,
          files](FiberPool& fibers) {
    bind_variables(files);
    return Kernel(launch, *body, machine.options, fibers, seed).run(machine.cancelled);
  };
}

hipError_t issue(hipStream_t handle, Made made,
                 hipError_t (*instead)(const std::shared_ptr<Stream>&, const Operation&)) {
  Machine::State& machine = this_machine();
  const auto stream = machine.find(handle);
  if (made.status != hipSuccess) {
    // As on NVIDIA's GPUs: the graph would lack the operation.
    if (stream) machine.captures.refuse(*stream, made.status);
    return record(made.status);
  }
  if (!stream) return record(hipErrorInvalidHandle);
  if (const auto status = machine.captures.add(*stream, made.operation)) return record(*status);
  if (instead != nullptr) return record(instead(stream, made.operation));
  machine.submit(stream, {one_run_of(std::move(made.operation))});
  return hipSuccess;
}

hipError_t permit_unsafe_call() {
  Machine::State& machine = this_machine();
  return machine.captures.any() ? machine.captures.permit_unsafe_call(machine.host_thread())
                                : hipSuccess;
}

}  // namespace belfry::hal::executor

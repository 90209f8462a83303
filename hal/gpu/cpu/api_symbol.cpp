// HIP's calls that reach the current device's copy of a device variable.

#include "hal/gpu/cpu/machine.hpp"
#include "hal/gpu/cpu/variables.hpp"

using namespace belfry::hal::executor;

namespace {

std::optional<VariableCopy> current_copy(const void* symbol) {
  return variable_on(this_machine().host_thread().device, symbol);
}

enum class Access : std::uint8_t { read, write };

/// Checks a copy to or from a variable, and calls `copy` with the address of the range.
hipError_t copy_at(const void* symbol, std::size_t offset, std::size_t size, hipMemcpyKind kind,
                   Access access, auto copy) {
  const hipMemcpyKind with_host =
      access == Access::write ? hipMemcpyHostToDevice : hipMemcpyDeviceToHost;
  if (kind != with_host && kind != hipMemcpyDeviceToDevice && kind != hipMemcpyDefault) {
    return record(hipErrorInvalidMemcpyDirection);
  }
  const std::optional<VariableCopy> variable = current_copy(symbol);
  if (!variable) return record(hipErrorInvalidSymbol);
  const std::size_t whole = variable->bytes.size();
  // Kernels may have had a const variable's value compiled into them.
  if (offset > whole || size > whole - offset || (access == Access::write && !variable->writable)) {
    return record(hipErrorInvalidValue);
  }
  return copy(variable->bytes.data() + offset);
}

}  // namespace

inline namespace belfry_cpu {

hipError_t hipMemcpyToSymbol(const void* symbol, const void* from, std::size_t size,
                             std::size_t offset, hipMemcpyKind kind) {
  return copy_at(symbol, offset, size, kind, Access::write,
                 [&](void* to) { return hipMemcpy(to, from, size, kind); });
}

hipError_t hipMemcpyToSymbolAsync(const void* symbol, const void* from, std::size_t size,
                                  std::size_t offset, hipMemcpyKind kind, hipStream_t stream) {
  return copy_at(symbol, offset, size, kind, Access::write,
                 [&](void* to) { return hipMemcpyAsync(to, from, size, kind, stream); });
}

hipError_t hipMemcpyFromSymbol(void* to, const void* symbol, std::size_t size, std::size_t offset,
                               hipMemcpyKind kind) {
  return copy_at(symbol, offset, size, kind, Access::read,
                 [&](const void* from) { return hipMemcpy(to, from, size, kind); });
}

hipError_t hipMemcpyFromSymbolAsync(void* to, const void* symbol, std::size_t size,
                                    std::size_t offset, hipMemcpyKind kind, hipStream_t stream) {
  return copy_at(symbol, offset, size, kind, Access::read,
                 [&](const void* from) { return hipMemcpyAsync(to, from, size, kind, stream); });
}

hipError_t hipGetSymbolAddress(void** pointer, const void* symbol) {
  const std::optional<VariableCopy> variable = current_copy(symbol);
  if (!variable) return record(hipErrorInvalidSymbol);
  if (pointer == nullptr) return record(hipErrorInvalidValue);
  *pointer = variable->bytes.data();
  return hipSuccess;
}

hipError_t hipGetSymbolSize(std::size_t* size, const void* symbol) {
  const std::optional<VariableCopy> variable = current_copy(symbol);
  if (!variable) return record(hipErrorInvalidSymbol);
  if (size == nullptr) return record(hipErrorInvalidValue);
  *size = variable->bytes.size();
  return hipSuccess;
}

}  // namespace belfry_cpu

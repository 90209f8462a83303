// How a software NIC reads and writes a processor's memory. These do as copy_with() and
// load_with(), but on an NVIDIA GPU they never wait for a call of the program's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "hal/gpu/cuda/dma_engine.hpp"
#include "hal/gpu/device_memory.hpp"
#include "hal/gpu/side_launches.hpp"

namespace belfry::hal {

/// Call it before kernels can wait for the NIC to reach the allocation that has this byte.
inline void prepare_dma(const Processor& owner, const void* memory) {
  if (!owner.is_cuda()) return;
  cuda_driver::prepare_dma(memory);
  prepare_apart(owner);
}

/// One end or both are memory of `owner`.
inline void dma_copy(const Processor& owner, void* to, const void* from, std::size_t bytes) {
  if (!owner.is_cuda()) {
    copy_with(owner, to, from, bytes);
  } else if (bytes != 0) {
    cuda_driver::dma_copy(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes);
  }
}

inline std::uint32_t dma_load(const Processor& owner, const std::uint32_t* word) {
  if (!owner.is_cuda()) return load_with(owner, word);
  std::uint32_t value = 0;
  dma_copy(owner, &value, word, sizeof value);
  return value;
}

/// The writes land in their order.
inline void dma_write(const Processor& owner, std::span<const GpuWrite> writes) {
  if (owner.is_cuda()) {
    cuda_driver::dma_write(writes);
    return;
  }
  for (const GpuWrite& write : writes)
    copy_with(owner, write.to, write.bytes.data(), write.bytes.size());
}

}  // namespace belfry::hal

#include "hal/gpu/device_memory.hpp"

#include "hal/gpu/cpu/machine.hpp"

namespace belfry::hal {
namespace {

const GpuCalls& calls_of(const Processor& processor) {
  return processor.calls != nullptr ? *processor.calls : emulated_gpu_calls();
}

/// A GPU's copies and fills come after all that a NIC has written to it.
void land_withheld_writes(const Processor& processor) {
  if (processor.calls != nullptr && processor.calls->emulated) {
    executor::this_machine().land_withheld_writes();
  }
}

}  // namespace

DeviceBytes::DeviceBytes(const Processor& processor, std::size_t bytes) : processor_(processor) {
  if (bytes == 0) return;
  const GpuCalls& calls = calls_of(processor);
  memory_ = {calls.allocate(processor.device, bytes), calls.release};
}

DeviceBytes DeviceBytes::shared(const Processor& processor, std::size_t bytes) {
  const GpuCalls& calls = calls_of(processor);
  DeviceBytes made;
  made.processor_ = processor;
  made.memory_ = {calls.allocate_shared(processor.device, bytes), calls.release_shared};
  return made;
}

NicPages::NicPages(const Processor& user, bool in_gpu, std::size_t bytes) {
  if (in_gpu) owner_ = user;
  if (!owner_.is_real_gpu()) {
    in_host_ = Mapping::pinned(user, round_up(bytes, page_bytes()));
    bytes_ = {in_host_.data(), in_host_.size()};
    return;
  }
  // A card maps whole pages of the GPU's, which are this large.
  constexpr std::size_t gpu_page_bytes = 64 << 10;
  const std::size_t size = round_up(bytes, gpu_page_bytes);
  in_gpu_ = DeviceBytes::shared(user, size + gpu_page_bytes);
  auto* start = static_cast<std::byte*>(in_gpu_.data());
  bytes_ = {start + -reinterpret_cast<std::uintptr_t>(start) % gpu_page_bytes, size};
}

void DeviceBytes::copy(void* to, const void* from, std::size_t bytes) const {
  copy_with(processor_, to, from, bytes);
}

void copy_with(const Processor& processor, void* to, const void* from, std::size_t bytes) {
  land_withheld_writes(processor);
  if (bytes != 0) calls_of(processor).copy(processor.device, to, from, bytes);
}

void clear_with(const Processor& processor, void* memory, std::size_t bytes) {
  land_withheld_writes(processor);
  if (bytes != 0) calls_of(processor).clear(processor.device, memory, bytes);
}

void store_with(const Processor& processor, std::uint64_t* word, std::uint64_t value) {
  if (processor.is_real_gpu()) {
    copy_with(processor, word, &value, sizeof value);
  } else {
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
  }
}

}  // namespace belfry::hal

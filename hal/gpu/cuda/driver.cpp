#include "hal/gpu/cuda/driver.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

namespace belfry::hal::cuda_driver {
namespace {

void* library() {
  static constinit std::atomic<void*> found{nullptr};
  if (found == nullptr) found = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  return found;
}

}  // namespace

bool is_loaded() { return library() != nullptr; }

void* Symbol::find() const {
  if (void* found = found_.load(std::memory_order_relaxed)) return found;
  found_ = is_loaded() ? dlsym(library(), name_) : nullptr;
  if (found_ == nullptr) {
    throw Error(
        fmt::format("the GPU's driver lacks {}; install NVIDIA's driver 530 or later", name_));
  }
  return found_;
}

void Symbol::check(int status) const {
  if (status == 0) return;
  if (status == error_deinitialized) throw ShutDown();
  static constinit const Call<int, const char**> describe{"cuGetErrorString"};
  const char* reason = nullptr;
  describe.attempt(status, &reason);
  throw Error(fmt::format("{} gave CUDA error {} ({})", name_, status,
                          reason != nullptr ? reason : "unknown"));
}

std::optional<int> gpu_at(const void* pointer) {
  MemoryType type{};
  const int status =
      pointer_attribute.attempt(&type, PointerAttribute::memory_type, address_of(pointer));
  if (status == error_deinitialized) throw ShutDown();
  if (status != 0 || type != MemoryType::device) return std::nullopt;
  int ordinal = 0;
  pointer_attribute(&ordinal, PointerAttribute::device_ordinal, address_of(pointer));
  return ordinal;
}

InContext::InContext(Handle context) {
  push_context(context);
  exchange_capture_mode.attempt(&capture_mode_);
}

InContext::~InContext() {
  Handle context = nullptr;
  exchange_capture_mode.attempt(&capture_mode_);
  pop_context.attempt(&context);
}

}  // namespace belfry::hal::cuda_driver

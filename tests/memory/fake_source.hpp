#pragma once

#include <doctest/doctest.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <new>

#include <belfry/hal/gpu/block_source.hpp>

namespace belfry::test {

/// Each GPU has `room` bytes, and so has pinned memory. Blocks are aligned no more than promised.
class FakeSource final : public BlockSource {
 public:
  explicit FakeSource(std::size_t room = std::size_t{1} << 24) : room_(room) {}
  ~FakeSource() override { CHECK(blocks_.empty()); }
  FakeSource(const FakeSource&) = delete;
  FakeSource& operator=(const FakeSource&) = delete;

  int current_device() override { return device; }

  void* acquire(MemoryKind kind, int gpu, std::size_t bytes) override {
    const std::scoped_lock lock(mutex_);
    ++requests_;
    std::size_t& used = used_[owner(kind, gpu)];
    if (bytes > room_ - used) return nullptr;
    used += bytes;
    std::byte* block = static_cast<std::byte*>(operator new(bytes + alignment, twice)) + alignment;
    blocks_[block] = {kind, gpu, bytes};
    return block;
  }

  void release(MemoryKind kind, int gpu, void* block) noexcept override {
    if (before_release) before_release();
    const std::scoped_lock lock(mutex_);
    const Block known = blocks_.at(static_cast<std::byte*>(block));
    CHECK((known.kind == kind && known.device == gpu));
    used_[owner(kind, gpu)] -= known.bytes;
    blocks_.erase(static_cast<std::byte*>(block));
    operator delete(static_cast<std::byte*>(block) - alignment, twice);
  }

  /// Whether the bytes lie within one block.
  bool holds(const void* memory, std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    const auto* start = static_cast<const std::byte*>(memory);
    auto block = blocks_.upper_bound(start);
    if (block == blocks_.begin()) return false;
    --block;
    return start + bytes <= block->first + block->second.bytes;
  }
  std::size_t blocks() {
    const std::scoped_lock lock(mutex_);
    return blocks_.size();
  }
  std::size_t requests() {
    const std::scoped_lock lock(mutex_);
    return requests_;
  }

  int device = 0;
  std::function<void()> before_release;

 private:
  struct Block {
    MemoryKind kind;
    int device;
    std::size_t bytes;
  };
  static constexpr std::align_val_t twice{2 * alignment};
  static int owner(MemoryKind kind, int gpu) { return kind == MemoryKind::pinned ? -1 : gpu; }

  std::size_t room_;
  std::mutex mutex_;
  std::map<const std::byte*, Block> blocks_;
  std::map<int, std::size_t> used_;
  std::size_t requests_ = 0;
};

inline bool is_aligned(const void* memory, std::size_t alignment) {
  return reinterpret_cast<std::uintptr_t>(memory) % alignment == 0;
}

}  // namespace belfry::test

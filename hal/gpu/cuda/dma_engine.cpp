#include "hal/gpu/cuda/dma_engine.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include <belfry/hal/base/error.hpp>

#include "hal/base/call_thread.hpp"

namespace belfry::hal::cuda_driver {
namespace {

constexpr std::size_t word_bytes = sizeof(std::uint64_t);
/// Longer transfers are cut at multiples of this in the GPU's addresses.
constexpr std::size_t longest_part = 1 << 20;

/// Thread i copies element i of `count`, which have `unit` bytes each: 1, 2, 4 or 8.
constexpr const char* copy_kernel_ptx = R"(
.version 6.0
.target sm_70
.address_size 64
.visible .entry belfry_dma_copy(.param .u64 to, .param .u64 from, .param .u32 count, .param .u32 unit)
{
  .reg .pred %past, %is;
  .reg .u32 %i, %block, %threads, %count, %unit;
  .reg .u64 %to, %from, %value;
  ld.param.u64 %to, [to];
  ld.param.u64 %from, [from];
  ld.param.u32 %count, [count];
  ld.param.u32 %unit, [unit];
  mov.u32 %i, %tid.x;
  mov.u32 %block, %ctaid.x;
  mov.u32 %threads, %ntid.x;
  mad.lo.u32 %i, %block, %threads, %i;
  setp.ge.u32 %past, %i, %count;
  @%past ret;
  mad.wide.u32 %to, %i, %unit, %to;
  mad.wide.u32 %from, %i, %unit, %from;
  setp.eq.u32 %is, %unit, 1;
  @%is ld.relaxed.sys.global.u8 %value, [%from];
  @%is st.relaxed.sys.global.u8 [%to], %value;
  setp.eq.u32 %is, %unit, 2;
  @%is ld.relaxed.sys.global.u16 %value, [%from];
  @%is st.relaxed.sys.global.u16 [%to], %value;
  setp.eq.u32 %is, %unit, 4;
  @%is ld.relaxed.sys.global.u32 %value, [%from];
  @%is st.relaxed.sys.global.u32 [%to], %value;
  setp.eq.u32 %is, %unit, 8;
  @%is ld.relaxed.sys.global.u64 %value, [%from];
  @%is st.relaxed.sys.global.u64 [%to], %value;
  ret;
}
)";

/// Calls `each(offset, bytes)` for pieces that are an aligned value of 1, 2 or 4 bytes, or else
/// whole words.
template <class Each>
void for_each_aligned_piece(const std::byte* start, std::size_t bytes, Each each) {
  for (std::size_t done = 0, step = 0; done < bytes; done += step) {
    const std::size_t alignment = std::size_t{1}
                                  << std::countr_zero(address_of(start + done) | word_bytes);
    step = std::min(std::bit_floor(bytes - done), alignment);
    if (step == word_bytes) step = (bytes - done) / word_bytes * word_bytes;
    each(done, step);
  }
}

template <class Each>
void for_each_part(const std::byte* start, std::size_t bytes, Each each) {
  for (std::size_t done = 0, step = 0; done < bytes; done += step) {
    step = std::min(bytes - done, longest_part - address_of(start + done) % longest_part);
    each(done, step);
  }
}

/// Null for memory from cuMemCreate or from a pool.
Handle owner_of(const void* memory) {
  Handle context = nullptr;
  pointer_attribute(static_cast<void*>(&context), PointerAttribute::context, address_of(memory));
  return context;
}

Handle create_urgent_stream() {
  // Streams of one priority share hardware queues, where this one could be stuck behind a kernel.
  constexpr int most_urgent = -100;
  Handle stream = nullptr;
  create_stream(&stream, stream_non_blocking, most_urgent);
  return stream;
}

/// The driver copies pageable memory through buffers that the program's copies use too.
std::byte* allocate_bounce(std::size_t bytes) {
  void* memory = nullptr;
  allocate_pinned(&memory, bytes, memhostalloc_portable);
  return static_cast<std::byte*>(memory);
}

class Channel;

/// One GPU's. Nothing of it is ever destroyed, because a NIC's thread may outlive main().
class Engine {
 public:
  static Engine& of(int ordinal) {
    static std::mutex mutex;
    static auto* const engines = new std::map<int, Engine>;
    const std::scoped_lock lock(mutex);
    return engines->try_emplace(ordinal, ordinal).first->second;
  }

  static Engine& at(const void* memory) {
    const std::optional<int> ordinal = gpu_at(memory);
    if (!ordinal) throw Error("cannot reach GPU memory that has been freed");
    return of(*ordinal);
  }

  explicit Engine(int ordinal) try {
    int device = 0;
    Handle made_current = nullptr;
    get_device(&device, ordinal);
    create_context(&context_, 0, device);
    pop_context(&made_current);
  } catch (const Error& error) {
    throw Error(fmt::format(
        "a software NIC needs a context of its own on the GPU, but {}. Free some of the GPU's "
        "memory, or use --heap-memory host",
        error.what()));
  }

  [[nodiscard]] Handle context() const { return context_; }

  /// The context must be current.
  Handle copy_kernel() {
    const std::scoped_lock lock(mutex_);
    if (copy_kernel_ == nullptr) {
      Handle module = nullptr;
      load_module(&module, copy_kernel_ptx);
      get_function(&copy_kernel_, module, "belfry_dma_copy");
    }
    return copy_kernel_;
  }

  /// Calls `use(Channel&)` in the context, with a channel that no other thread has.
  template <class Use>
  void with_channel(Use use);

 private:
  Handle context_ = nullptr;
  std::mutex mutex_;
  Handle copy_kernel_ = nullptr;
  std::vector<Channel*> idle_;
};

/// A stream of the engine's context, and the pinned memory that its operations use.
class Channel {
 public:
  explicit Channel(Engine& engine) : engine_(&engine) {}

  void read(std::byte* to, const std::byte* from, std::size_t bytes) {
    Handle owner = owner_of(from);
    for_each_part(from, bytes, [&](std::size_t offset, std::size_t length) {
      std::memcpy(to + offset, fetch(from + offset, length, owner), length);
    });
  }

  /// The write lands by the return of finish().
  void write(const GpuWrite& write) {
    const bool owned = owner_of(write.to) != nullptr;
    for_each_part(write.to, write.bytes.size(), [&](std::size_t part, std::size_t part_bytes) {
      for_each_aligned_piece(write.to + part, part_bytes, [&](std::size_t piece, std::size_t size) {
        queue_piece(write.to + part + piece, write.bytes.subspan(part + piece, size), owned);
      });
    });
  }

  void finish() {
    synchronize_stream(stream_);
    bounce_used_ = 0;
  }

 private:
  static constexpr std::size_t bounce_bytes = longest_part + 2 * word_bytes;

  /// Gives where in pinned memory the bytes are.
  const std::byte* fetch(const std::byte* from, std::size_t bytes, Handle owner) {
    if (owner != nullptr && fetch_through(owner, from, bytes)) return owner_bounce_;
    std::byte* to = bounce_ + address_of(from) % word_bytes;
    if (owner == nullptr) {
      queue_copy(address_of(to), address_of(from), bytes, stream_);
    } else {
      for_each_aligned_piece(from, bytes, [&](std::size_t offset, std::size_t size) {
        queue_kernel(address_of(to + offset), address_for_kernel(from + offset), size);
      });
    }
    finish();
    return to;
  }

  bool fetch_through(Handle owner, const std::byte* from, std::size_t bytes) {
    if (!owner_calls_.is_idle()) return false;
    if (owner_bounce_ == nullptr) owner_bounce_ = allocate_bounce(longest_part);
    owner_calls_.start([owner, to = owner_bounce_, from, bytes] {
      const InContext current(owner);
      // No stream is kept, since the program may reset its context.
      const std::unique_ptr<void, void (*)(Handle)> stream(
          create_urgent_stream(), [](Handle done) { destroy_stream.attempt(done); });
      queue_copy(address_of(to), address_of(from), bytes, stream.get());
      synchronize_stream(stream.get());
    });
    // About what the kernel may wait for its context's turn.
    return owner_calls_.await(std::chrono::milliseconds{2});
  }

  void queue_piece(std::byte* to, std::span<const std::byte> piece, bool owned) {
    // Each takes over a microsecond.
    constexpr std::size_t most_values = 64;
    const std::size_t words = piece.size() / word_bytes;
    if (piece.size() == sizeof(std::uint32_t)) {
      queue_value_32(stream_, address_of(to), value_at<std::uint32_t>(piece.data()), 0);
    } else if (owned && (words == 0 || words > most_values)) {
      queue_kernel(address_for_kernel(to), address_of(stage(piece)), piece.size());
    } else if (words == 0) {
      queue_copy(address_of(to), address_of(stage(piece)), piece.size(), stream_);
    } else {
      const std::size_t in_rows = owned ? 0 : words / 2 * 2 * word_bytes;
      if (in_rows != 0) queue_two_rows(to, piece.first(in_rows));
      for (std::size_t at = in_rows; at < piece.size(); at += word_bytes)
        queue_value_64(stream_, address_of(to + at), value_at<std::uint64_t>(&piece[at]), 0);
    }
  }

  /// The driver gives a short copy to the cores, unless it is of rows that lie apart.
  void queue_two_rows(std::byte* to, std::span<const std::byte> both) {
    const std::size_t width = both.size() / 2;
    const std::size_t pitch = width + word_bytes;
    std::byte* rows = take_bounce(pitch + width);
    std::memcpy(rows, both.data(), width);
    std::memcpy(rows + pitch, &both[width], width);
    const Memcpy2D copy{.source = {.device = address_of(rows), .pitch = pitch},
                        .destination = {.device = address_of(to), .pitch = width},
                        .width_in_bytes = width,
                        .height = 2};
    queue_rows(&copy, stream_);
  }

  /// Copies an aligned piece.
  void queue_kernel(Address to, Address from, std::size_t bytes) {
    constexpr unsigned threads = 256;
    auto unit = static_cast<unsigned>(std::min(bytes, word_bytes));
    auto count = static_cast<unsigned>(bytes / unit);
    std::array<void*, 4> arguments{&to, &from, &count, &unit};
    launch_kernel(engine_->copy_kernel(), (count - 1) / threads + 1, 1, 1, threads, 1, 1, 0,
                  stream_, arguments.data(), nullptr);
  }

  static Address address_for_kernel(const std::byte* memory) {
    Address address = 0;
    pointer_attribute(&address, PointerAttribute::device_pointer, address_of(memory));
    return address;
  }

  template <class Value>
  static Value value_at(const std::byte* bytes) {
    Value value{};
    std::memcpy(&value, bytes, sizeof value);
    return value;
  }

  std::byte* stage(std::span<const std::byte> piece) {
    std::byte* place = take_bounce(piece.size());
    std::ranges::copy(piece, place);
    return place;
  }

  std::byte* take_bounce(std::size_t bytes) {
    if (bounce_used_ + bytes > bounce_bytes) finish();
    std::byte* place = bounce_ + bounce_used_;
    bounce_used_ += (bytes + word_bytes - 1) / word_bytes * word_bytes;
    return place;
  }

  Engine* engine_;
  Handle stream_ = create_urgent_stream();
  std::byte* bounce_ = allocate_bounce(bounce_bytes);
  std::size_t bounce_used_ = 0;
  CallThread owner_calls_;
  std::byte* owner_bounce_ = nullptr;  ///< An abandoned read may write here at any time.
};

template <class Use>
void Engine::with_channel(Use use) {
  const InContext current(context_);
  std::unique_lock lock(mutex_);
  if (idle_.empty()) idle_.push_back(new Channel(*this));
  Channel* channel = idle_.back();
  idle_.pop_back();
  lock.unlock();
  // If this throws, the channel may have work left, and is not used again.
  use(*channel);
  lock.lock();
  idle_.push_back(channel);
}

}  // namespace

void prepare_dma(const void* memory) {
  Engine& engine = Engine::at(memory);
  engine.with_channel([&](Channel&) {
    if (owner_of(memory) != nullptr) engine.copy_kernel();
  });
}

void dma_copy(std::byte* to, const std::byte* from, std::size_t bytes) {
  const auto read = [](std::byte* into, const std::byte* memory, std::size_t length) {
    Engine::at(memory).with_channel([&](Channel& channel) { channel.read(into, memory, length); });
  };
  if (!gpu_at(to)) {
    read(to, from, bytes);
  } else if (!gpu_at(from)) {
    dma_write(std::array{GpuWrite{to, {from, bytes}}});
  } else {
    // The driver's copy within a GPU is a kernel, so this one goes by way of the host.
    std::vector<std::byte> on_host(std::min(bytes, longest_part));
    for_each_part(to, bytes, [&](std::size_t offset, std::size_t length) {
      read(on_host.data(), from + offset, length);
      dma_write(std::array{GpuWrite{to + offset, {on_host.data(), length}}});
    });
  }
}

void dma_write(std::span<const GpuWrite> writes) {
  if (writes.empty()) return;
  Engine::at(writes.front().to).with_channel([&](Channel& channel) {
    for (const GpuWrite& write : writes) channel.write(write);
    channel.finish();
  });
}

Handle dma_context(int device) { return Engine::of(device).context(); }

}  // namespace belfry::hal::cuda_driver

// A HIP runtime with no GPU behind it, as awkward as AMD's may be. Belfry's calls to it are those
// of a real AMD build; the CPU executor runs the kernels.
//
//   Pinned memory has another address on the GPU, behind which the host has nothing.
//   A NIC's doorbell may be refused, and no memory is exported as a dma-buf.
//   The streams of a priority share four hardware queues, which run only while they are asked.
//   A stream with a CU mask has its own queue, but waits for the null stream.
//   It is taken down at exit, and aborts if a thread is launching or polling then.
#pragma once

#include <cstdint>
#include <functional>

#include <belfry/hal/gpu/gpu_calls.hpp>

namespace belfry::test::stand_in_hip {

struct Driver {
  bool svm = false;  ///< Pinned memory keeps its address.
  bool maps_doorbells = true;
};

void load(const Driver& driver);
/// What gpu_runtime.hpp makes of this runtime.
const hal::GpuCalls& amd_calls();

enum class Memory : std::uint8_t { unreachable, pinned, coarse_grained, fine_grained, uncached };

/// What a kernel would find at an address.
Memory memory_at(const void* address);
/// Loads a word through the GPU's page tables instead of the host's.
std::uint64_t load_as_gpu(const std::uint64_t* word);

constexpr int greatest_priority = -1;
constexpr int least_priority = 1;

/// Puts a kernel on each hardware queue of a priority, to spin until a word of GPU memory reaches
/// `value`. The null stream has priority 0.
void spin_on_every_queue(int priority, const std::uint64_t* word, std::uint64_t value);

/// Where the program's kernel gets into the hardware queue of a launch.
enum class Overtaking : std::uint8_t {
  before,       ///< Just before the launch.
  after,        ///< Between the launch and the marker that ends a wait for it.
  holding_lock  ///< Before, and the launch call blocks: another thread waits with the stream's
                ///< lock.
};

/// Makes such a spinning kernel meet each of the next `launches`, whatever their streams.
void overtake(int launches, Overtaking how, const std::uint64_t* word, std::uint64_t value);

/// Lets `sound` more launch calls through, and makes the one after them fail.
void refuse_launch(int sound);
/// Makes the next launch call take a tenth of a second, as if its thread had lost its core.
void slow_down_launch();

/// Waits until every launch has been made and has run. Gives false if one never does.
bool drain();

/// Runs a launch of the table's only kernel on the host. amd_calls.hip knows its arguments.
std::function<void()> bind_memory_kernel(unsigned blocks, unsigned threads, void** arguments);

}  // namespace belfry::test::stand_in_hip

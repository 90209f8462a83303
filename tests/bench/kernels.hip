// Kernels of PE 0 that move data to and from PE 1, through whatever joins the two. Each figure
// includes the quiet that completes the data.
#include <hip/hip_runtime.h>

#include <bit>
#include <cstring>

#include <belfry/context.hpp>
#include <belfry/hal/gpu/gpu_runtime.hpp>

#include "src/runtime/pe.hpp"
#include "tests/bench/gpu.hpp"
#include "tests/bench/suites.hpp"

namespace belfry::bench {
namespace {

using Word = std::uint64_t;
constexpr int target = 1;

BELFRY_HD Word round_value(Word index, Word round) {
  return (index + 1) * 0x9e3779b97f4a7c15 + round;
}

enum class Trip : std::uint8_t { put, get, fetch_add };

/// Leaves in word 0 of the target, and word 1 of the caller, what the host expects of each trip.
__global__ void make_trips(Context context, Word* words, Trip trip, unsigned rounds) {
  Word total = 0;
  for (Word round = 1; round <= rounds; ++round) {
    if (trip == Trip::put) {
      context.p(words, round, target);
      context.quiet(target);
    } else {
      total +=
          trip == Trip::get ? context.g(words, target) : context.atomic_fetch_add(words, 1, target);
    }
  }
  words[1] = total;
}

struct Stream {
  unsigned blocks;
  unsigned threads;
  /// Words from one thread's to the next one's. At 1 a wave's puts can be merged.
  unsigned stride;
  bool own_contexts;
  unsigned rounds;
};

__global__ void stream_puts(Context shared, Word* words, Stream load) {
  const WorkGroupContext own =
      load.own_contexts ? shared.work_group().create() : shared.work_group();
  const Context context = own.thread();
  const Word index = Word{blockIdx.x * blockDim.x + threadIdx.x} * load.stride;
  for (unsigned round = 1; round <= load.rounds; ++round) {
    // The last round has a half of its own, or the earlier ones would hide its loss.
    const Word spare = round == load.rounds ? 0 : Word{load.blocks} * load.threads * load.stride;
    context.p(words + spare + index, round_value(index, load.rounds), target);
  }
  if (load.own_contexts) {
    own.destroy();
  } else {
    own.quiet(target);
  }
}

/// Where put number `index` of `count`, a power of two, goes. No two go to the same word, nor to
/// neighbouring words, and the distance from one to the next keeps changing.
BELFRY_HD Word scattered_place(Word index, Word count) {
  return index * (index + 1) / 2 % count * 2;
}

__global__ void scatter_puts(Context context, Word* words, unsigned count) {
  const unsigned threads = gridDim.x * blockDim.x;
  for (Word index = blockIdx.x * blockDim.x + threadIdx.x; index < count; index += threads) {
    const Word place = scattered_place(index, count);
    context.p(words + place, round_value(place, count), target);
  }
  context.work_group().quiet(target);
}

__global__ void put_shares(Context context, Word* dest, const Word* source, std::size_t share,
                           unsigned rounds) {
  const std::size_t first = share * blockIdx.x;
  for (unsigned round = 0; round < rounds; ++round) {
    context.work_group().put_nbi(dest + first, source + first, share, target);
    context.work_group().quiet(target);
  }
}

unsigned threads_to_fill_gpu() {
  int device = 0;
  int units = 0;
  int blocks = 0;
  check(hipGetDevice(&device));
  check(hipDeviceGetAttribute(&units, hipDeviceAttributeMultiprocessorCount, device));
  check(hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, scatter_puts, 256, 0));
  return 256 * units * blocks;
}

class Kernels {
 public:
  Kernels(Report& report, HostRuntime& runtime)
      : report_(&report),
        runtime_(&runtime),
        context_(runtime.default_context()),
        real_gpu_(!hal::gpu_calls().emulated),
        most_words_(real_gpu_ && !report.is_quick()   ? 1 << 25
                    : real_gpu_ || !report.is_quick() ? 1 << 21
                                                      : 1 << 17),
        dest_(runtime.allocate<Word>(most_words_)),
        source_(runtime.allocate<Word>(most_words_)) {
    require(source_ != nullptr, "the symmetric heap is too small; give --heap-size 1G");
  }

  void run() {
    measure_trip("8 B put and quiet", Trip::put);
    measure_trip("8 B get", Trip::get);
    measure_trip("fetch-add", Trip::fetch_add);
    const unsigned most_threads = report_->is_quick() ? 512 : 4096;
    for (const unsigned threads : {1, 32, 256, 1024, 4096}) {
      if (threads <= most_threads) measure_stream("8 B puts, one queue", threads, 2, false);
    }
    measure_stream("8 B puts, a queue for each block", most_threads, 2, true);
    measure_stream("adjacent 8 B puts, one queue", most_threads, 1, false);
    for (const unsigned threads : {256U, most_threads}) measure_scatter(threads);
    // The NIC then has no room for a kernel of its own.
    if (heap_is_on_gpu() && !is_direct()) measure_scatter(threads_to_fill_gpu());
    for (std::size_t words = 8; words <= most_words_; words *= 4) measure_bandwidth(words);
    runtime_->free(source_);
    runtime_->free(dest_);
  }

 private:
  [[nodiscard]] bool is(int pe) const { return runtime_->my_pe() == pe; }

  /// Clears the first words of `dest_`, and times a launch of PE 0's between two barriers.
  template <class Launch>
  double time(std::size_t words, Word cleared, Launch launch) {
    const std::vector<Word> fill(words, cleared);
    if (is(target)) stream_.copy(dest_, fill.data(), words * sizeof(Word));
    context_.barrier();
    before_ = runtime_->stats();
    const double seconds = is(0) ? stream_.seconds_of(launch) : 1;
    counted_ = runtime_->stats().peers.at(target);
    context_.barrier();
    return seconds;
  }

  [[nodiscard]] std::vector<Word> read(std::size_t words) const {
    std::vector<Word> values(words);
    stream_.copy(values.data(), dest_, words * sizeof(Word));
    return values;
  }

  /// Each of `copies` parts has `words` words.
  void require_values(std::size_t words, unsigned stride, Word round, unsigned copies = 1) const {
    if (!is(target)) return;
    const std::vector<Word> got = read(words * copies);
    for (std::size_t i = 0; i < got.size(); ++i) {
      require(got[i] == (i % stride == 0 ? round_value(i % words, round) : 0),
              "a put has the wrong data");
    }
  }

  /// With --stats, adds what the last launch's calls cost.
  void add(Figure figure) const {
    const PeerStats& before = before_.peers.at(target);
    if (const auto calls = static_cast<double>(counted_.operations - before.operations);
        calls != 0) {
      figure.details.emplace_back("WQEs/op",
                                  static_cast<double>(counted_.wqes - before.wqes) / calls);
      figure.details.emplace_back(
          "doorbells/op", static_cast<double>(counted_.doorbells - before.doorbells) / calls);
    }
    report_->add(figure);
  }

  void measure_trip(const char* name, Trip trip) {
    const Word rounds = report_->rounds(2000);
    const double seconds = median_of(*report_, [&] {
      const double taken = time(1, trip == Trip::get ? 5 : 0, [&](hipStream_t stream) {
        make_trips<<<1, 1, 0, stream>>>(context_, dest_, trip, static_cast<unsigned>(rounds));
      });
      const Word total = trip == Trip::get         ? 5 * rounds
                         : trip == Trip::fetch_add ? rounds * (rounds - 1) / 2
                                                   : 0;
      require(!is(0) || read(2)[1] == total, "a fetch gave the wrong value");
      require(!is(target) || read(1)[0] == (trip == Trip::get ? 5 : rounds), "an update was lost");
      return taken;
    });
    add({name, 1e6 * seconds / static_cast<double>(rounds), "us"});
  }

  /// How many puts a full run of small ones makes.
  [[nodiscard]] unsigned puts() const {
    return real_gpu_ && (!heap_is_on_gpu() || is_direct()) ? 1 << 21 : 1 << 19;
  }

  void measure_stream(const char* name, unsigned threads, unsigned stride, bool own_contexts) {
    const unsigned blocks = (threads + 255) / 256;
    const Stream load{blocks, threads / blocks, stride, own_contexts,
                      report_->rounds(std::min(puts() / threads, 4096U))};
    require(!own_contexts || runtime_->pe().settings().contexts >= static_cast<int>(blocks),
            "this needs a context for each of 16 blocks; raise BELFRY_CONTEXTS");
    const std::size_t words = std::size_t{threads} * stride;
    const double seconds = median_of(*report_, [&] {
      const double taken = time(2 * words, 0, [&](hipStream_t stream) {
        stream_puts<<<load.blocks, load.threads, 0, stream>>>(context_, dest_, load);
      });
      require_values(words, stride, load.rounds, std::min(load.rounds, 2U));
      return taken;
    });
    add({name, 1e-6 * threads * load.rounds / seconds, "M/s", {{"threads", threads}}});
  }

  void measure_scatter(unsigned threads) {
    const unsigned count = std::bit_ceil(std::max(threads, 256 * report_->rounds(puts() / 256)));
    const std::size_t words = std::size_t{2} * count;
    const double seconds = median_of(*report_, [&] {
      const double taken = time(words, 0, [&](hipStream_t stream) {
        scatter_puts<<<threads / 256, 256, 0, stream>>>(context_, dest_, count);
      });
      require_values(words, 2, count);
      return taken;
    });
    add({"scattered 8 B puts, one queue", 1e-6 * count / seconds, "M/s", {{"threads", threads}}});
  }

  void measure_bandwidth(std::size_t words) {
    const std::size_t bytes = words * sizeof(Word);
    std::vector<Word> values(words);
    for (std::size_t i = 0; i < words; ++i) values[i] = round_value(i, words);
    stream_.copy(source_, values.data(), bytes);
    // A NIC needs one request. Loads and stores need the whole GPU.
    const bool spread = real_gpu_ && is_direct();
    const auto blocks = static_cast<unsigned>(spread ? std::max<std::size_t>(bytes >> 18, 1) : 1);
    // Long enough that waking a sleeping NIC does not count.
    const std::size_t total = std::size_t{1} << (heap_is_on_gpu() ? 34 : 29);
    const unsigned rounds =
        report_->rounds(static_cast<unsigned>(std::clamp<std::size_t>(total / bytes, 2, 1000)));
    // Blocks that went round by themselves would find their shares in the cache.
    const unsigned launches = blocks == 1 ? 1 : rounds;
    const double seconds = median_of(*report_, [&] {
      return time(words, 0, [&](hipStream_t stream) {
        for (unsigned i = 0; i < launches; ++i) {
          put_shares<<<blocks, spread ? 256 : 1, 0, stream>>>(context_, dest_, source_,
                                                              words / blocks, rounds / launches);
        }
      });
    });
    require_values(words, 1, words);
    const double plain = !is(0) ? 1 : median_of(*report_, [&] { return copy(bytes, rounds); });
    const double gigabytes = 1e-9 * static_cast<double>(bytes) * rounds;
    add({"work-group put and quiet",
         gigabytes / seconds,
         "GB/s",
         {{"bytes", bytes}, {"copy", gigabytes / plain}}});
  }

  /// The seconds that the memory's own copy takes, within PE 0's heap.
  [[nodiscard]] double copy(std::size_t bytes, unsigned rounds) const {
    if (!heap_is_on_gpu()) {
      return seconds_of([&] {
        for (unsigned i = 0; i < rounds; ++i) {
          std::memcpy(dest_, source_, bytes);
          hal::complete_stores();
        }
      });
    }
    return stream_.seconds_of([&](hipStream_t stream) {
      for (unsigned i = 0; i < rounds; ++i) {
        check(hipMemcpyAsync(dest_, source_, bytes, hipMemcpyDefault, stream));
      }
    });
  }

  [[nodiscard]] bool heap_is_on_gpu() const {
    return real_gpu_ && runtime_->pe().settings().heap_memory == HeapMemory::gpu;
  }
  /// Whether PE 0 reaches the target by loads and stores.
  [[nodiscard]] bool is_direct() const { return runtime_->pe().topology().pes_per_node > target; }

  Report* report_;
  HostRuntime* runtime_;
  Context context_;
  bool real_gpu_;
  std::size_t most_words_;
  Word* dest_;
  Word* source_;
  TimedStream stream_;
  Stats before_;
  PeerStats counted_{};
};

}  // namespace

void measure_kernels(Report& report, HostRuntime& runtime, const std::string& conditions) {
  report.begin("kernels", gpu_name() + ", " + conditions);
  Kernels(report, runtime).run();
}

}  // namespace belfry::bench

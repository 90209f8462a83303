// What moe.hip, jacobi.hip and hash_table.hip share: starting a PE, its options, its memory and the
// verdict. Nothing here is particular to Belfry.
#pragma once

#include <hip/hip_runtime.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include <rocshmem/rocshmem.hpp>

namespace example {

using namespace rocshmem;

/// Ends the whole job, as the other PEs would wait for this one for ever.
[[noreturn]] inline void fail(const std::string& reason, int status = EXIT_FAILURE) {
  std::fprintf(stderr, "PE %d: %s\n", rocshmem_my_pe(), reason.c_str());
  rocshmem_global_exit(status);
  std::abort();  // Not every rocSHMEM declares that the exit never returns.
}

inline void check(hipError_t status) {
  if (status != hipSuccess) fail(std::string("HIP error: ") + hipGetErrorString(status));
}

/// For what every PE judges alike: one of them gives the reason, and the status is 2.
inline void require(bool condition, const std::string& reason) {
  if (condition) return;
  if (rocshmem_my_pe() == 0) fail(reason, 2);
  rocshmem_barrier_all();  // PE 0 never comes.
  std::abort();
}

/// A whole number that `--name N` or `--name=N` sets. `*value` starts as the default.
struct Option {
  std::string name;
  int* value;
  int least;
  int most;
  const char* meaning;

  void set(const std::string& text) const {
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, *value);
    require(error == std::errc{} && stop == end && *value >= least && *value <= most,
            name + " takes a whole number from " + std::to_string(least) + " to " +
                std::to_string(most) + ", not '" + text + "'");
  }
};

[[noreturn]] inline void show_help(const std::vector<Option>& options) {
  if (rocshmem_my_pe() == 0) {
    for (const Option& option : options) {
      std::printf("%-14s %s: %d to %d, by default %d\n", option.name.c_str(), option.meaning,
                  option.least, option.most, *option.value);
    }
  }
  rocshmem_finalize();
  std::exit(EXIT_SUCCESS);
}

/// Picks a GPU, joins the job and reads the options.
inline void start(int argc, char** argv, const std::vector<Option>& options) {
  int gpus = 0;
  check(hipGetDeviceCount(&gpus));
  check(hipSetDevice(rocshmem_my_pe() % gpus));
  rocshmem_init();

  if (std::find(argv + 1, argv + argc, std::string_view("--help")) != argv + argc) {
    show_help(options);
  }
  for (int i = 1; i < argc; ++i) {
    const std::string word = argv[i];
    const std::string name = word.substr(0, word.find('='));
    const auto option = std::find_if(options.begin(), options.end(),
                                     [&](const Option& known) { return known.name == name; });
    require(option != options.end(), "there is no option '" + name + "'; try --help");
    if (name != word) {
      option->set(word.substr(name.size() + 1));
    } else {
      require(++i < argc, name + " needs a value");
      option->set(argv[i]);
    }
  }
}

/// Owns zeroed arrays until it is destroyed.
class Arrays {
 public:
  Arrays() = default;
  Arrays(const Arrays&) = delete;
  Arrays& operator=(const Arrays&) = delete;
  ~Arrays() {
    for (void* array : symmetric_) rocshmem_free(array);
    for (void* array : local_) check(hipFree(array));
  }

  /// For either end of a transfer. Every PE must ask for the same.
  template <class T>
  T* symmetric(std::size_t count) {
    void* array = rocshmem_calloc(count, sizeof(T));
    require(array != nullptr, "the heap is full; use smaller sizes or raise ROCSHMEM_HEAP_SIZE");
    symmetric_.push_back(array);
    return static_cast<T*>(array);
  }

  /// GPU memory that only this PE uses.
  template <class T>
  T* local(std::size_t count) {
    void* array = nullptr;
    check(hipMalloc(&array, count * sizeof(T)));
    check(hipMemset(array, 0, count * sizeof(T)));
    check(hipDeviceSynchronize());  // On a GPU, hipMemset returns before it has finished.
    local_.push_back(array);
    return static_cast<T*>(array);
  }

 private:
  std::vector<void*> symmetric_;
  std::vector<void*> local_;
};

/// Waits for the kernels launched so far, and copies an array to the host.
template <class T>
std::vector<T> fetch(const T* array, std::size_t count) {
  check(hipGetLastError());
  check(hipDeviceSynchronize());
  std::vector<T> copy(count);
  if (count > 0) check(hipMemcpy(copy.data(), array, count * sizeof(T), hipMemcpyDefault));
  return copy;
}

struct Totals {
  long sum;
  long most;
};

/// Combines one value from each PE, for all of them.
inline Totals over_pes(long value) {
  Arrays arrays;
  long* words = arrays.symmetric<long>(3);
  // The heap may be GPU memory, which the host cannot store to.
  check(hipMemcpy(words, &value, sizeof value, hipMemcpyDefault));
  check(hipDeviceSynchronize());
  rocshmem_ctx_long_sum_reduce(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, words + 1, words, 1);
  rocshmem_ctx_long_max_reduce(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, words + 2, words, 1);
  const std::vector<long> results = fetch(words + 1, 2);
  return {results[0], results[1]};
}

/// Says whether any PE's results differ from the serial ones, and gives the exit status.
inline int finish(long my_differences) {
  const long differences = over_pes(my_differences).sum;
  if (rocshmem_my_pe() == 0) {
    std::printf("%ld differences from the serial result: %s\n", differences,
                differences == 0 ? "passed" : "FAILED");
  }
  rocshmem_finalize();
  return differences == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

/// Well-mixed bits that depend only on the arguments. They let any PE or the serial check make up
/// the same input.
template <class... Numbers>
__host__ __device__ std::uint64_t hash(Numbers... numbers) {
  std::uint64_t bits = 0;
  const std::uint64_t words[] = {static_cast<std::uint64_t>(numbers)...};
  for (const std::uint64_t word : words) {
    bits = (bits + word + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 32)) * 0xd6e8feb86659fd93;
    bits ^= bits >> 32;
  }
  return bits;
}

__device__ inline int thread_in_grid() {
  return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
}
__device__ inline int threads_in_grid() { return static_cast<int>(gridDim.x * blockDim.x); }

}  // namespace example

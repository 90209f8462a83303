// What the rewriter's output means, checked by running it.
#include <doctest/doctest.h>

#include <array>
#include <cstddef>
#include <type_traits>

#include "tests/cc/kernels.hpp"

namespace {

constexpr int blocks = 3;
constexpr int threads = 8;
constexpr std::size_t dynamic_bytes = threads * sizeof(int);

/// Runs `kernel`, each of whose threads must report the number of its block's first thread.
void check_shared_in_block(void (*kernel)(int*)) {
  std::array<int, std::size_t{blocks} * threads> seen{};
  int* out = nullptr;
  REQUIRE(hipMalloc(&out, sizeof seen) == hipSuccess);
  (*kernel)<<<blocks, threads, dynamic_bytes>>>(out);
  REQUIRE(hipMemcpy(seen.data(), out, sizeof seen, hipMemcpyDeviceToHost) == hipSuccess);
  REQUIRE(hipFree(out) == hipSuccess);
  for (int i = 0; i < blocks * threads; ++i) CHECK(seen[i] == 100 + i / threads * threads);
}

__device__ int global_thread() { return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); }

__device__ void exchange(volatile int* slot, int* out) {
  if (threadIdx.x == 0) *slot = 100 + global_thread();
  __syncthreads();
  out[global_thread()] = *slot;
}

template <class T>
__global__ void declarators(int* out) {
  __shared__ T values[4], *pointer, (*row)[4];
  static __shared__ volatile int never_used;
  static_assert(sizeof values == 4 * sizeof(T));
  row = &values;
  pointer = &(*row)[2];
  exchange(pointer, out);
}

__global__ void aligned(int* out) {
  __shared__ char odd;
  __shared__ __attribute__((aligned(64))) int value;
  odd = 1;
  if (reinterpret_cast<std::uintptr_t>(&value) % 64 == 0) exchange(&value, out);
}

__global__ void dynamic(int* out) {
  extern __shared__ int memory[];
  exchange(&memory[threads - 1], out);
}

__global__ void lambdas(int* out) {
  __shared__ int values[2];
  const int number = 100 + global_thread();
  if (threadIdx.x == 0) [=] { values[1] = number; }();
  __syncthreads();
  out[global_thread()] = [] { return values[1]; }();
}

__global__ void jumps(int* out) {
  switch (blockIdx.x) {
    case 0: __shared__ int value; [[fallthrough]];
    default: exchange(&value, out);
  }
}

namespace tile {
__shared__ int cells[2];
}

__device__ int* second(int* cells) { return cells + 1; }

__global__ void at_namespace_scope(int* out) { exchange(second(tile::cells), out); }

__global__ void across_units(int* out) {
  if (threadIdx.x == 0) *header_slot() = 100 + global_thread();
  __syncthreads();
  out[global_thread()] = *header_slot_from_other_unit();
}

template <class Kernel>
void launch_through_star(Kernel&& kernel, int* out) {
  *kernel<<<1, 1>>>(out);  // NOLINT(readability-redundant-function-ptr-dereference)
}

__global__ void increment(int* out) { ++*out; }

}  // namespace

TEST_CASE("a star before a launch belongs to the kernel") {
  int count = 0;
  launch_through_star(increment, &count);
  launch_through_star(&increment, &count);
  REQUIRE(hipDeviceSynchronize() == hipSuccess);
  CHECK(count == 2);
}

TEST_CASE("shared variables are one to a block") {
  SUBCASE("with several declarators") { check_shared_in_block(declarators<int>); }
  SUBCASE("when aligned") { check_shared_in_block(aligned); }
  SUBCASE("when sized by the launch") { check_shared_in_block(dynamic); }
  SUBCASE("in lambdas") { check_shared_in_block(lambdas); }
  SUBCASE("past a case label") { check_shared_in_block(jumps); }
  SUBCASE("at namespace scope") { check_shared_in_block(at_namespace_scope); }
  SUBCASE("in an inline function of two units") { check_shared_in_block(across_units); }
}

namespace by_address {
namespace {

struct alignas(16) Wide {
  char first;
  double second;
};

__global__ void overloaded(int* out) { *out = 1; }
__global__ void overloaded(int* out, char /*unused*/, const Wide wide = {}) {
  *out = wide.first + static_cast<int>(wide.second);
}
__global__ void scale(int* __restrict__ out, int scale) { *out = 2 * scale; }
extern "C" __global__ void __launch_bounds__(64) with_c_linkage(int out[1], int (*get)()) {
  *out = get();
}

template <int N, bool = (N > 1),
          std::enable_if_t<N<4, int> = 0> __global__ void constrained(int* out) {
  *out = N;
}
template <int N, std::enable_if_t<(N >= 4), int> = 0>
__global__ void constrained(int* out) {
  *out = -N;
}

template <template <class, std::size_t> class Array, class... Terms>
__global__ void sum(int* out, Array<int, 2> pair, Terms... terms) {
  *out = (pair[1] + ... + terms);
}
template <>
__global__ void sum<std::array>(int* out, std::array<int, 2> pair) {
  *out = pair[0];
}

template <class T>
struct Holder {
  template <int N>
  static __global__ void member(T* out);
};
template <class T>
template <int N>
__global__ void Holder<T>::member(T* out) {
  *out = N;
}

template <class... Parameters, class... Arguments>
int result_of(void (*kernel)(int*, Parameters...), Arguments... arguments) {
  int result = 0;
  int* out = &result;
  void* pointers[] = {static_cast<void*>(&out), static_cast<void*>(&arguments)...};
  const bool ran =
      hipLaunchKernel(reinterpret_cast<const void*>(kernel), 1, 1, pointers) == hipSuccess &&
      hipDeviceSynchronize() == hipSuccess;
  return ran ? result : -100;
}

// NOLINTNEXTLINE(bugprone-throwing-static-initialization)
const int before_main = result_of(constrained<3>);

TEST_CASE("every kind of kernel is known by its address") {
  CHECK(result_of(static_cast<void (*)(int*)>(overloaded)) == 1);
  CHECK(result_of(static_cast<void (*)(int*, char, Wide)>(overloaded), 'x', Wide{3, 4}) == 7);
  CHECK(result_of(scale, 4) == 8);
  CHECK(result_of(with_c_linkage, +[] { return 9; }) == 9);
  CHECK(before_main == 3);
  CHECK(result_of(constrained<5>) == -5);
  CHECK(result_of(sum<std::array, char, short>, std::array{1, 2}, char{3}, short{4}) == 9);
  CHECK(result_of(static_cast<void (*)(int*, std::array<int, 2>)>(sum<std::array>),
                  std::array{1, 2}) == 1);
  CHECK(result_of(Holder<int>::member<6>) == 6);
}

}  // namespace
}  // namespace by_address

namespace per_device {

struct Pair {
  constexpr Pair(int a, int b) : first(a), second(b) {}
  int first;
  int second;
};

extern __device__ int plain;
__device__ int plain = 5, *to_plain = &plain;
static __constant__ int table[] = {10, 20};
__device__ int* const behind_table = table + 2;
__device__ Pair constructed(1, 2);
__device__ struct {
  int member;
} unnamed_type{30};
template <class T, int = 0>
__device__ T templated = 40;
template <>
__device__ char templated<char> = 50;
struct Owner {
  static __device__ int member;
  static __device__ int* const to_member;
};
__device__ int Owner::member = 60;
__device__ int* const Owner::to_member = &member;
__device__ int (*function)(Pair);
__device__ int second_of(Pair /*pair*/);
__device__ int second_of(Pair pair) { return pair.second; }
__device__ const int fixed = 3;
__device__ __managed__ int visits;

static_assert(std::is_same_v<decltype(plain), int> && sizeof table == 8 && fixed == 3);

template <class T>
__device__ T next_number() {
  static T number = 70, *address = &number;
  ++*address;
  return [] { return number; }();
}

using Seen = std::array<int, 10>;

/// Adds one to each variable and reports it, once `together` kernels are running.
__global__ void advance(Seen* seen, int together) {
  atomicAdd(&visits, 1);
  while (atomicAdd(&visits, 0) < together) continue;
  ++*to_plain;
  ++behind_table[-1];
  ++constructed.second;
  function = second_of;
  *seen = {plain,
           table[1],
           function(constructed),
           ++unnamed_type.member,
           ++templated<int>,
           ++templated<char>,
           ++*Owner::to_member,
           next_number<int>(),
           in_both_units,
           *into_other_units_table};
}

TEST_CASE("each device has its own variables, which start from their initializers") {
  const auto after = [](int rounds) {
    Seen values{5, 20, 2, 30, 40, 50, 60, 70, 7, 2};
    for (int& value : values) value += rounds;
    return values;
  };
  std::array<Seen, 3> seen{};
  const auto run = [&](int device, int together) {
    REQUIRE(hipSetDevice(device) == hipSuccess);
    const void* kernel = reinterpret_cast<const void*>(other_units_kernel);
    CHECK(hipLaunchKernel(kernel, 1, 1, nullptr) == hipSuccess);
    advance<<<1, 1>>>(&seen[device], together);
  };
  run(0, 1);
  run(0, 2);
  REQUIRE(hipDeviceSynchronize() == hipSuccess);
  for (const int device : {0, 1, 2}) run(device, 5);
  for (const int device : {2, 1, 0}) {
    const int rounds = device == 0 ? 3 : 1;
    int read = 0;
    REQUIRE(hipSetDevice(device) == hipSuccess);
    CHECK(hipMemcpyFromSymbol(&read, other_units_table, 4, 4) == hipSuccess);
    CHECK(read == 2 + rounds);
    CHECK(seen[device] == after(rounds));
  }
  CHECK(visits == 5);
  CHECK(next_number<int>() == 71);
}

constexpr int eight = 8;
enum { nine = 9 };
__device__ int from_constant(eight);
__device__ Pair from_enumerator(nine, nine);
template <class T>
__device__ T template_from_constant(eight);
template <int N>
__device__ int from_parameter(N);
template <class T>
__device__ T is_a_function(T);
__device__ decltype(plain) like_plain = 1, its_size = sizeof(like_plain);

namespace far {
__device__ int first[2] = {4, 5};
constexpr int plain = 2;
}  // namespace far
__device__ const int from_namesake = far::plain;
static_assert(from_namesake == 2 && std::size(table) == 2 && std::size(far::first) == 2);

__constant__ std::array<int, 3> weights;
static_assert(weights.size() == 3);

using More = std::array<int, 8>;

__global__ void advance_more(More* seen) {
  using far::first;
  static int* through_using = first;
  static int Pair::* member = &Pair::first;
  static std::size_t offset = offsetof(Pair, first);
  *seen = {++from_constant,
           ++(from_enumerator.*member),
           ++template_from_constant<int>,
           ++from_parameter<6>,
           ++like_plain,
           ++its_size,
           ++*through_using,
           static_cast<int>(++offset)};
}

TEST_CASE("variables that look like functions, or have namesakes, are each device's own") {
  for (const int device : {1, 0}) {
    More seen{};
    REQUIRE(hipSetDevice(device) == hipSuccess);
    advance_more<<<1, 1>>>(&seen);
    REQUIRE(hipDeviceSynchronize() == hipSuccess);
    CHECK(seen == More{9, 10, 9, 7, 2, 5, 5, 1});
  }
}

TEST_CASE("a const device variable can be read by symbol, but not written") {
  int value = 0;
  CHECK(hipMemcpyFromSymbol(&value, fixed, sizeof value) == hipSuccess);
  CHECK(value == 3);
  CHECK(hipMemcpyToSymbol(fixed, &value, sizeof value) == hipErrorInvalidValue);
  CHECK(hipMemcpyToSymbol(behind_table, &value, sizeof value) == hipErrorInvalidValue);
  CHECK(hipMemcpyFromSymbol(&value, &plain, sizeof value) == hipErrorInvalidSymbol);
  CHECK(hipGetLastError() == hipErrorInvalidSymbol);
}

}  // namespace per_device

// The types and operators of reductions. Their algorithms are in collectives_test.hip.
#include <hip/hip_bfloat16.h>
#include <hip/hip_fp16.h>

#include <algorithm>
#include <complex>
#include <cstring>
#include <functional>

#include <belfry/collectives.hpp>

#include "tests/conformance/callers.hpp"

namespace belfry::test::reductions_test {
namespace {

/// Each PE gives `input(pe)`, and must get what `reference` makes of them.
template <class T, class Op, class Input, class Reference>
void check_reduction(const Runtime& runtime, void* memory, Input input, Reference reference) {
  T* value = static_cast<T*>(memory);
  *value = static_cast<T>(input(runtime.my_pe()));
  reduce(runtime.context(), Team::world(), value, value, 1, Op{});
  auto wanted = input(0);
  for (int pe = 1; pe < runtime.n_pes(); ++pe) wanted = reference(wanted, input(pe));
  using Plain = hal::Operand<T>::Type;
  CHECK((Plain{*value} == Plain{static_cast<T>(wanted)}));
}

template <class T>
void check_integer(const Runtime& runtime, void* memory) {
  // These overflow every type, and the reference's unsigned arithmetic wraps.
  const auto bits = [](int pe) { return pattern(pe, 0) | 1; };
  const auto value = [](int pe) { return static_cast<T>(pattern(pe, 0)); };
  check_reduction<T, op::Sum>(runtime, memory, bits, std::plus{});
  check_reduction<T, op::Product>(runtime, memory, bits, std::multiplies{});
  check_reduction<T, op::And>(runtime, memory, bits, std::bit_and{});
  check_reduction<T, op::Or>(runtime, memory, bits, std::bit_or{});
  check_reduction<T, op::Xor>(runtime, memory, bits, std::bit_xor{});
  check_reduction<T, op::Min>(runtime, memory, value, [](T a, T b) { return std::min(a, b); });
  check_reduction<T, op::Max>(runtime, memory, value, [](T a, T b) { return std::max(a, b); });
}

/// Sums and products of these are exact in every floating-point type.
BELFRY_HD float small_number(int pe) { return pe % 3 == 0 ? -2.0F : pe % 3 == 1 ? 0.5F : 1.0F; }

template <class T>
void check_real(const Runtime& runtime, void* memory) {
  check_reduction<T, op::Sum>(runtime, memory, small_number, std::plus{});
  check_reduction<T, op::Product>(runtime, memory, small_number, std::multiplies{});
  check_reduction<T, op::Min>(runtime, memory, small_number,
                              [](float a, float b) { return std::min(a, b); });
  check_reduction<T, op::Max>(runtime, memory, small_number,
                              [](float a, float b) { return std::max(a, b); });
}

TEST_CASE("each operator reduces each kind of number, and integers wrap") {
  for_each_job({.most_pes = 5}, [](Runtime& runtime) {
    const Array<std::complex<double>> memory(runtime);
    check_integer<signed char>(runtime, memory.get());
    check_integer<unsigned short>(runtime, memory.get());
    check_integer<int>(runtime, memory.get());
    check_integer<long long>(runtime, memory.get());
    check_real<double>(runtime, memory.get());
    check_real<long double>(runtime, memory.get());
    check_real<__half>(runtime, memory.get());
    check_real<hip_bfloat16>(runtime, memory.get());
    using Complex = std::complex<double>;
    const auto point = [](int pe) { return Complex(small_number(pe), 1); };
    check_reduction<Complex, op::Sum>(runtime, memory.get(), point, std::plus{});
    check_reduction<Complex, op::Product>(runtime, memory.get(), point, std::multiplies{});
  });
}

/// Its size divides no buffer's.
struct Triple {
  std::uint32_t parts[3];

  BELFRY_HD Triple operator+(const Triple& other) const {
    return {{parts[0] + other.parts[0], parts[1] + other.parts[1], parts[2] + other.parts[2]}};
  }
};

TEST_CASE("a reduction never splits an element") {
  for_each_job({.least_pes = 2, .most_pes = 3}, [](Runtime& runtime) {
    const std::size_t count = 701 * runtime.n_pes();
    const Array<Triple> values(runtime, count);
    const Array<Triple> mine(runtime, 701);
    const auto part = [](int pe, std::size_t i) {
      return static_cast<std::uint32_t>(pattern(pe, i));
    };
    for (std::size_t i = 0; i < 3 * count; ++i)
      values[i / 3].parts[i % 3] = part(runtime.my_pe(), i);
    reduce_scatter(runtime.context(), Team::world(), mine.get(), values.get(), 701, op::Sum{});
    reduce(runtime.context(), Team::world(), values.get(), values.get(), count, op::Sum{});
    std::size_t wrong = 0;
    for (std::size_t i = 0; i < 3 * count; ++i) {
      std::uint32_t sum = 0;
      for (int pe = 0; pe < runtime.n_pes(); ++pe) sum += part(pe, i);
      wrong += values[i / 3].parts[i % 3] != sum ? 1 : 0;
    }
    CHECK(wrong == 0);
    CHECK(std::memcmp(mine.get(), &values[701 * runtime.my_pe()], 701 * sizeof(Triple)) == 0);
  });
}

TEST_CASE("every PE gets the same bits where the order of operands matters") {
  for_each_job({.least_pes = 2}, [](Runtime& runtime) {
    const Context context = runtime.context();
    const Array<float> mine(runtime, 3000);
    const Array<float> first(runtime, 3000);
    const auto check_same = [&](std::size_t count) {
      broadcast(context, Team::world(), first.get(), mine.get(), count, 0);
      const auto bits = [](float value) { return hal::bit_cast<std::uint32_t>(value); };
      CHECK(std::ranges::equal(mine.get(), mine.get() + count, first.get(), first.get() + count, {},
                               bits, bits));
    };
    for (const std::size_t count : {100, 1000, 3000}) {
      for (std::size_t i = 0; i < count; ++i) {
        mine[i] = static_cast<float>(static_cast<std::int32_t>(pattern(runtime.my_pe(), i))) / 3;
      }
      reduce(context, Team::world(), mine.get(), mine.get(), count, op::Sum{});
      check_same(count);
      for (std::size_t i = 0; i < count; ++i)
        mine[i] = pattern(runtime.my_pe(), i) % 2 == 0 ? 0.0F : -0.0F;
      reduce(context, Team::world(), mine.get(), mine.get(), count, op::Min{});
      check_same(count);
    }
  });
}

/// Reduces again and again in the same memory, which is where a stale cache would show.
__global__ void reduce_in_rounds(Context context, Verdict* verdict, float* dest, float* source,
                                 __half* half) {
  const WorkGroupContext group = context.work_group();
  const int pes = context.n_pes();
  for (int round = 0; round < 12; ++round) {
    const int count = round % 3 == 0 ? 5 : round % 3 == 1 ? 1000 : 2000;
    for (int i = static_cast<int>(threadIdx.x); i < count; i += static_cast<int>(blockDim.x)) {
      source[i] = static_cast<float>(i + round + context.my_pe());
    }
    reduce(group, Team::world(), dest, source, count, op::Sum{});
    for (int i = static_cast<int>(threadIdx.x); i < count; i += static_cast<int>(blockDim.x)) {
      EXPECT_EQ(dest[i], (i + round) * pes + pes * (pes - 1) / 2);
    }
  }
  if (threadIdx.x == 0) *half = static_cast<float>(context.my_pe());
  reduce(group, Team::world(), half, half, 1, op::Max{});
  EXPECT_EQ(static_cast<float>(*half), pes - 1);
}

TEST_CASE("work-groups on 3 PEs of one node reduce fresh values in every round") {
  const std::vector<Job> jobs = at_both_widths({{.pes = 3, .pes_per_node = 3}});
  for_each_cluster(jobs, [](Runtime& runtime, Cluster&, const Job&) {
    const Array<float> dest(runtime, 2000);
    const Array<float> source(runtime, 2000);
    const Array<__half> half(runtime);
    check_kernel(runtime, reduce_in_rounds, {1, 128}, dest.get(), source.get(), half.get());
  });
}

}  // namespace
}  // namespace belfry::test::reductions_test

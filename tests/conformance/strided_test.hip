// Strided puts and gets.
#include <algorithm>

#include <belfry/strided.hpp>

#include "tests/conformance/callers.hpp"

namespace belfry::test::strided_test {
namespace {

/// Its size is no machine word's, and is more than one WQE takes inline.
struct Wide {
  std::uint64_t parts[37];
};

struct Layout {
  std::ptrdiff_t dest_stride;
  std::ptrdiff_t source_stride;
  std::size_t count;
};

constexpr std::size_t length = 250;
constexpr Layout layouts[] = {{3, 2, 80}, {1, 1, 9}, {-2, 1, 5}, {2, 0, 4}, {5, -3, 2}, {2, 2, 0}};

/// The index of element `i`. A negative stride starts from the end of the array.
BELFRY_HD std::size_t index_of(std::ptrdiff_t stride, std::size_t i) {
  return (stride < 0 ? length - 1 : 0) + i * stride;
}

template <class T>
struct Move {
  T* dest;
  const T* source;
  Layout layout;
  bool is_put;

  template <class Group>
  BELFRY_HD void operator()(BasicContext<Group> context, Verdict*) const {
    T* to = dest + index_of(layout.dest_stride, 0);
    const T* from = source + index_of(layout.source_stride, 0);
    if (is_put) {
      iput(context, to, from, layout.dest_stride, layout.source_stride, layout.count,
           next_pe(context.thread()));
    } else {
      iget(context, to, from, layout.dest_stride, layout.source_stride, layout.count,
           previous_pe(context.thread()));
    }
  }
};

template <class T>
void check_layouts(Runtime& runtime, Caller caller, Memory local, bool is_put) {
  constexpr std::size_t bytes = length * sizeof(T);
  const Array<std::uint8_t> dest(runtime, bytes, is_put ? Memory::symmetric : local);
  const Array<std::uint8_t> source(runtime, bytes, is_put ? local : Memory::symmetric);
  const Context context = runtime.context();
  for (std::size_t i = 0; i < bytes; ++i) {
    source[i] = static_cast<std::uint8_t>(pattern(runtime.my_pe(), i));
  }
  std::vector<std::uint8_t> expected(bytes);
  for (const Layout& layout : layouts) {
    INFO(sizeof(T), "-byte elements, put ", is_put, ", strides ", layout.dest_stride, " and ",
         layout.source_stride);
    context.barrier();
    run_as(runtime, caller,
           Move<T>{reinterpret_cast<T*>(dest.get()), reinterpret_cast<T*>(source.get()), layout,
                   is_put});
    if (is_put) context.barrier();
    for (std::size_t i = 0; i < layout.count * sizeof(T); ++i) {
      const auto at = [&](std::ptrdiff_t stride) {
        return index_of(stride, i / sizeof(T)) * sizeof(T) + i % sizeof(T);
      };
      expected[at(layout.dest_stride)] =
          static_cast<std::uint8_t>(pattern(previous_pe(context), at(layout.source_stride)));
    }
    CHECK(std::equal(expected.begin(), expected.end(), dest.get()));
  }
}

TEST_CASE("iput and iget move just the elements that their strides name") {
  for_each_caller({.most_pes = 3}, [](Runtime& runtime, Caller caller) {
    for (const Memory local : {Memory::symmetric, Memory::pinned}) {
      for (const bool is_put : {true, false}) {
        check_layouts<std::uint16_t>(runtime, caller, local, is_put);
        check_layouts<Wide>(runtime, caller, local, is_put);
      }
    }
  });
}

TEST_CASE("a stride that leaves symmetric memory or overflows is refused") {
  const auto put_with = [](std::ptrdiff_t stride) {
    return [stride](Runtime& runtime) {
      long* words = runtime.allocate<long>(2);
      if (runtime.my_pe() == 0) iput(runtime.context(), words, words, stride, 1, 2, 1);
      runtime.context().barrier();
    };
  };
  check_each_fails({Job{}}, {"not symmetric"}, put_with(std::ptrdiff_t{1} << 58));
  check_each_fails({Job{}}, {"more than memory holds"}, put_with(std::ptrdiff_t{1} << 61));
}

}  // namespace
}  // namespace belfry::test::strided_test

// Tiles, and the block-strided transfers that they are made of.
#include <algorithm>
#include <vector>

#include <belfry/tile.hpp>

#include "tests/conformance/callers.hpp"

namespace belfry::test::tiles_test {
namespace {

using Word = std::uint32_t;
constexpr std::size_t length = 2400;

/// Two tiles, each by the index of its first element and its strides.
struct Layout {
  TileShape<3> shape;
  std::ptrdiff_t dest_first;
  std::ptrdiff_t dest_strides[3];
  std::ptrdiff_t source_first;
  std::ptrdiff_t source_strides[3];
};

// The destinations have room to stack three tiles along dimension 0.
constexpr Layout layouts[] = {
    {{{2, 3, 4}}, 1, {12, 4, 1}, 5, {12, 4, 1}},        // One block.
    {{{3, 2, 5}}, 3, {40, 9, 1}, 2, {30, 6, 1}},        // Several planes of rows.
    {{{2, 3, 2}}, 0, {1, 7, 30}, 9, {1, 2, 11}},        // Column-major.
    {{{2, 1, 3}}, 0, {3, 0, 1}, 4, {1, 0, 2}},          // Transposed.
    {{{2, 3, 2}}, 90, {-9, 2, 1}, 50, {0, -4, 1}},      // Backwards, from a repeated source.
    {{{1, 2, 300}}, 0, {700, 310, 1}, 7, {0, 301, 1}},  // Rows that a whole group copies.
    {{{1, 1, 600}}, 0, {600, 0, 1}, 0, {0, 0, 1}},      // More than half of a team's work area.
    {{{2, 0, 3}}, 0, {9, 3, 1}, 0, {9, 3, 1}},          // Empty.
};

enum class Call : std::uint8_t { put, get, allgather, broadcast, reduce };

struct TileCall {
  Call call;
  Layout layout;
  Word* dest;
  const Word* source;

  template <class Group>
  BELFRY_HD void operator()(BasicContext<Group> context, Verdict*) const {
    const auto [d0, d1, d2] = layout.dest_strides;
    const auto [s0, s1, s2] = layout.source_strides;
    const Tile<Word, 3> to{dest + layout.dest_first, {d0, d1, d2}};
    const Tile<const Word, 3> from{source + layout.source_first, {s0, s1, s2}};
    const Team world = Team::world();
    const int last = context.n_pes() - 1;
    switch (call) {
      case Call::put: return tile_put(context, to, from, layout.shape, next_pe(context.thread()));
      case Call::get:
        return tile_get(context, to, from, layout.shape, previous_pe(context.thread()));
      case Call::allgather: return tile_allgather(context, world, to, from, layout.shape);
      case Call::broadcast: return tile_broadcast(context, world, to, from, layout.shape, last);
      case Call::reduce:
        return tile_reduce(context, world, to, from, layout.shape, last, op::Sum{});
    }
  }
};

Word datum(int pe, std::ptrdiff_t index) { return static_cast<Word>(pattern(pe, index)); }

/// What a destination that was zero must hold after the call.
std::vector<Word> expected_of(Context context, Call call, const Layout& layout) {
  std::vector<Word> words(length);
  const int last = context.n_pes() - 1;
  const std::ptrdiff_t planes = layout.shape.extents[0];
  const std::ptrdiff_t rows = layout.shape.extents[1];
  const std::ptrdiff_t columns = layout.shape.extents[2];
  for (std::ptrdiff_t i = 0; i < planes * rows * columns; ++i) {
    const auto offset = [&](const std::ptrdiff_t* strides) {
      return i / columns / rows * strides[0] + i / columns % rows * strides[1] +
             i % columns * strides[2];
    };
    const std::ptrdiff_t to = layout.dest_first + offset(layout.dest_strides);
    const std::ptrdiff_t from = layout.source_first + offset(layout.source_strides);
    if (call == Call::put || call == Call::get) words.at(to) = datum(previous_pe(context), from);
    if (call == Call::broadcast && context.my_pe() != last) words.at(to) = datum(last, from);
    for (int pe = 0; pe <= last; ++pe) {
      if (call == Call::allgather)
        words.at(to + pe * planes * layout.dest_strides[0]) = datum(pe, from);
      if (call == Call::reduce && context.my_pe() == last) words.at(to) += datum(pe, from);
    }
  }
  return words;
}

void check_call(Runtime& runtime, Caller caller, Call call, Memory local) {
  const Context context = runtime.context();
  const Array<Word> dest(runtime, length, call == Call::put ? Memory::symmetric : local);
  const Array<Word> source(runtime, length, call == Call::put ? local : Memory::symmetric);
  for (std::size_t i = 0; i < length; ++i) {
    source[i] = datum(context.my_pe(), static_cast<std::ptrdiff_t>(i));
  }
  for (const Layout& layout : layouts) {
    INFO("call ", static_cast<int>(call), ", layout ", &layout - layouts);
    std::fill_n(dest.get(), length, 0);
    // Collectives need no barrier.
    if (call == Call::put || call == Call::get) context.barrier();
    run_as(runtime, caller, TileCall{call, layout, dest.get(), source.get()});
    if (call == Call::put) context.barrier();
    const std::vector<Word> expected = expected_of(context, call, layout);
    CHECK(std::equal(expected.begin(), expected.end(), dest.get()));
  }
}

TEST_CASE("each call on tiles writes just the elements that their strides name") {
  for_each_caller({.most_pes = 3}, [](Runtime& runtime, Caller caller) {
    for (const Call call : {Call::put, Call::get, Call::allgather, Call::broadcast, Call::reduce}) {
      check_call(runtime, caller, call, Memory::symmetric);
      if (caller == Caller::host || caller == Caller::partial_wave) {
        check_call(runtime, caller, call, Memory::pinned);
      }
    }
  });
}

TEST_CASE("a tile takes one WQE for each stretch that is contiguous at both ends") {
  for_each_cluster(
      {{.stats = true, .queue_order = true}}, [](Runtime& runtime, Cluster&, const Job&) {
        const Array<Word> dest(runtime, length);
        const Array<Word> source(runtime, length);
        const auto wqes_of = [&](const Layout& layout) {
          runtime.reset_stats();
          run_as(runtime, Caller::host, TileCall{Call::get, layout, dest.get(), source.get()});
          return runtime.stats().peers.at(previous_pe(runtime.context())).wqes;
        };
        CHECK(wqes_of(layouts[0]) == 1);
        CHECK(wqes_of(layouts[1]) == 3 * 2);
        CHECK(wqes_of(layouts[2]) == 3 * 2);
      });
}

TEST_CASE("ibput and ibget move whole blocks, at strides that count elements") {
  for_each_job({.most_pes = 3}, [](Runtime& runtime) {
    const Context context = runtime.context();
    const Array<Word> far(runtime, 8);
    const Word base = 10 * context.my_pe();
    const Word mine[] = {base + 1, base + 2, base + 3, base + 4, base + 5};
    ibput(context, far.get() + 5, mine, -4, 3, 2, 2, next_pe(context));
    ibput(context, far.get(), mine, 0, 0, 0, 9, next_pe(context));
    context.quiet();
    std::vector<Word> back(8);
    context.get(back.data(), far.get(), 8, next_pe(context));
    CHECK(back == std::vector<Word>{0, base + 4, base + 5, 0, 0, base + 1, base + 2, 0});
    back.assign(5, 9);
    ibget(context, back.data(), far.get() + 1, 3, 4, 2, 2, next_pe(context));
    CHECK(back == std::vector<Word>{base + 4, base + 5, 9, base + 1, base + 2});
  });
}

TEST_CASE("overlapping blocks, a negative extent and a tile that leaves the heap are refused") {
  check_each_fails({Job{}}, {"blocks of 3 elements overlap at a stride of 2"},
                   [](Runtime& runtime) {
                     Word* words = runtime.allocate<Word>(9);
                     ibput(runtime.context(), words, words, 2, 3, 3, 2, 0);
                   });
  const auto get_with = [](std::ptrdiff_t rows, std::ptrdiff_t stride) {
    return [=](Runtime& runtime) {
      Word* words = runtime.allocate<Word>(9);
      const Layout layout{{{1, rows, 1}}, 4, {0, 1, 0}, 0, {0, stride, 0}};
      TileCall{Call::get, layout, words, words}(runtime.context(), nullptr);
    };
  };
  check_each_fails({Job{}}, {"-2 elements in dimension 1"}, get_with(-2, 1));
  check_each_fails({Job{}}, {"not symmetric"}, get_with(2, std::ptrdiff_t{1} << 58));
}

}  // namespace
}  // namespace belfry::test::tiles_test

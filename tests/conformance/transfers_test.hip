// Puts and gets of many sizes and alignments, from each kind of local memory.
#include <algorithm>
#include <cstring>
#include <initializer_list>
#include <utility>
#include <vector>

#include "tests/conformance/callers.hpp"

namespace belfry::test::transfers_test {
namespace {

enum class Local : std::uint8_t { heap, stack, shared, allocated };
enum class Call : std::uint8_t { put, put_nbi, get, get_nbi };
constexpr unsigned calls = 4;
constexpr std::size_t stack_words = 300;

/// Transfers that lie side by side, each in a cell with room round it that must not change.
struct Layout {
  static constexpr std::size_t most_pieces = 24;

  struct Piece {
    std::uint32_t first_word;
    std::uint32_t end_word;
    std::uint32_t bytes;
  } pieces[most_pieces];
  std::uint32_t count;
  std::uint32_t words;
  std::uint32_t turn;  ///< Shifts which piece gets which alignments.

  // These are the bytes into its cell at which a piece starts. The pairs are equal, a multiple of 4
  // apart, and an odd number apart.
  [[nodiscard]] BELFRY_HD std::uint32_t local_skip(std::uint32_t i) const {
    return 0x13850 >> 4 * ((i + turn) % 5) & 0xf;
  }
  [[nodiscard]] BELFRY_HD std::uint32_t remote_skip(std::uint32_t i) const {
    return 0x80450 >> 4 * ((i + turn) % 5) & 0xf;
  }
};

Layout lay_out(std::initializer_list<std::uint32_t> sizes, std::uint32_t turn) {
  REQUIRE(sizes.size() <= Layout::most_pieces);
  Layout layout{};
  layout.turn = turn;
  for (const std::uint32_t bytes : sizes) {
    const std::uint32_t end = layout.words + (bytes + 8) / 16 * 2 + 2;
    layout.pieces[layout.count++] = {layout.words, end, bytes};
    layout.words = end;
  }
  return layout;
}

/// What the buffers hold before any transfer.
BELFRY_HD std::uint64_t local_word(int pe, std::size_t i) { return pattern(pe, 2 * i); }
std::uint64_t remote_word(int pe, std::size_t i) { return pattern(pe, 2 * i + 1); }

struct Transfers {
  Layout layout;
  Local kind;
  std::uint64_t* buffer;   ///< Unless it is on the stack or shared.
  std::uint64_t* remote;   ///< A layout for each call.
  std::uint64_t* results;  ///< Likewise: the local buffer when the call was done with it.
  std::uint64_t* shared = nullptr;

  template <class Group>
  BELFRY_HD void operator()(BasicContext<Group> context, Verdict*) const {
    alignas(16) std::uint64_t stack[stack_words];
    std::uint64_t* local = kind == Local::stack ? stack : kind == Local::shared ? shared : buffer;
    for (unsigned call = 0; call < calls; ++call) make(context, static_cast<Call>(call), local);
  }

  template <class Group>
  BELFRY_HD void make(BasicContext<Group> context, Call call, std::uint64_t* local) const {
    const int pe = next_pe(context.thread());
    const std::size_t part = static_cast<std::size_t>(call) * layout.words;
    // Overwriting a source at once shows up a put that is still reading it.
    const auto take_back = [&](std::uint32_t first, std::uint32_t end) {
      for (std::uint32_t i = first + Group::rank(); i < end; i += Group::size()) {
        results[part + i] = local[i];
        local[i] = 0;
      }
    };

    Group::sync();
    for (std::uint32_t i = Group::rank(); i < layout.words; i += Group::size()) {
      local[i] = local_word(context.my_pe(), i);
    }
    const bool blocks = call == Call::put || call == Call::get;
    for (std::uint32_t i = 0; i < layout.count; ++i) {
      const Layout::Piece piece = layout.pieces[i];
      auto* here = reinterpret_cast<char*>(local + piece.first_word) + layout.local_skip(i);
      auto* there =
          reinterpret_cast<char*>(remote + part + piece.first_word) + layout.remote_skip(i);
      switch (call) {
        case Call::put: context.put(there, here, piece.bytes, pe); break;
        case Call::put_nbi: context.put_nbi(there, here, piece.bytes, pe); break;
        case Call::get: context.get(here, there, piece.bytes, pe); break;
        case Call::get_nbi: context.get_nbi(here, there, piece.bytes, pe); break;
      }
      if (blocks) take_back(piece.first_word, piece.end_word);
    }
    if (blocks) return;
    context.quiet();
    take_back(0, layout.words);
  }
};

/// Both buffers after a call by `from` to `to`, worked out with memcpy.
struct Reference {
  std::vector<std::uint64_t> local;
  std::vector<std::uint64_t> remote;

  Reference(const Layout& layout, Call call, int from, int to) {
    for (std::size_t i = 0; i < layout.words; ++i) {
      local.push_back(local_word(from, i));
      remote.push_back(remote_word(to, i));
    }
    for (std::uint32_t i = 0; i < layout.count; ++i) {
      const Layout::Piece piece = layout.pieces[i];
      auto* here = reinterpret_cast<char*>(&local[piece.first_word]) + layout.local_skip(i);
      auto* there = reinterpret_cast<char*>(&remote[piece.first_word]) + layout.remote_skip(i);
      if (call == Call::put || call == Call::put_nbi) {
        std::memcpy(there, here, piece.bytes);
      } else {
        std::memcpy(here, there, piece.bytes);
      }
    }
  }
};

/// The size of the first piece whose cell differs, or 0.
std::uint32_t spoilt_size(const Layout& layout, const std::vector<std::uint64_t>& expected,
                          const std::uint64_t* found) {
  for (std::uint32_t i = 0; i < layout.count; ++i) {
    const auto [first, end, bytes] = layout.pieces[i];
    if (!std::equal(found + first, found + end, &expected[first])) return bytes;
  }
  return 0;
}

/// The threads of a group have no stack in common.
bool can_use(Caller caller, Local kind, const Layout& layout) {
  if (kind == Local::shared) return caller != Caller::host && layout.words <= shared_words;
  return kind != Local::stack ||
         ((caller == Caller::host || caller == Caller::thread) && layout.words <= stack_words);
}

/// `allocated` is from hipMalloc for kernels, and from hipHostMalloc for the host.
void check_transfers(Runtime& runtime, std::initializer_list<Caller> callers, Local kind,
                     std::initializer_list<std::uint32_t> sizes) {
  const Context context = runtime.context();
  const int me = context.my_pe();
  const std::size_t words = lay_out(sizes, 0).words;
  const Array<std::uint64_t> remote(runtime, calls * words);
  const Array<std::uint64_t> results(runtime, calls * words);
  const Memory allocated = *callers.begin() == Caller::host ? Memory::pinned : Memory::device;
  const Array<std::uint64_t> buffer(runtime, words,
                                    kind == Local::allocated ? allocated : Memory::symmetric);
  for (const Caller caller : callers) {
    INFO("called by ", name_of(caller));
    // Neighbouring PEs and callers take different turns, so each size meets each alignment.
    const auto layout_of = [&](int pe) { return lay_out(sizes, pe + static_cast<int>(caller)); };
    const Layout mine = layout_of(me);
    const Layout theirs = layout_of(previous_pe(context));
    REQUIRE(can_use(caller, kind, mine));
    for (std::size_t i = 0; i < calls * words; ++i) remote[i] = remote_word(me, i % words);
    context.barrier();
    run_as(runtime, caller, Transfers{mine, kind, buffer.get(), remote.get(), results.get()});
    context.barrier();
    for (unsigned call = 0; call < calls; ++call) {
      CAPTURE(call);
      const Reference sent(mine, static_cast<Call>(call), me, next_pe(context));
      const Reference received(theirs, static_cast<Call>(call), previous_pe(context), me);
      CHECK(spoilt_size(mine, sent.local, &results[call * words]) == 0);
      CHECK(spoilt_size(theirs, received.remote, &remote[call * words]) == 0);
    }
  }
}

/// On either side of: a word; a reply buffer; what one slot and two slots hold inline behind each
/// size of address vector; a thread's share of a staged transfer.
void check_small_transfers(std::initializer_list<Caller> callers, Local kind) {
  for_each_job({}, [&](Runtime& runtime) {
    check_transfers(runtime, callers, kind, {1,  2,  3,  4,  7,  8,  9,  12, 13,  16,  17,
                                             28, 29, 44, 45, 76, 77, 92, 93, 256, 257, 600});
  });
}

using enum Caller;

TEST_CASE("puts and gets move exactly their bytes to and from the heap") {
  check_small_transfers({host, thread, wave, partial_wave, work_group}, Local::heap);
}

TEST_CASE("puts and gets move exactly their bytes to and from the stack") {
  check_small_transfers({host, thread}, Local::stack);
}

TEST_CASE("puts and gets move exactly their bytes to and from shared memory") {
  check_small_transfers({thread, wave, partial_wave, work_group}, Local::shared);
}

TEST_CASE("a kernel's puts and gets move exactly their bytes to and from hipMalloc's memory") {
  check_small_transfers({thread, wave, partial_wave, work_group}, Local::allocated);
}

TEST_CASE("the host's puts and gets take hipMalloc's memory, which it cannot follow") {
  for_each_job({.most_pes = 3}, [](Runtime& runtime) {
    const Context context = runtime.context();
    constexpr std::size_t count = 40;
    const Array<std::uint64_t> device(runtime, count, Memory::device);
    const Array<std::uint64_t> source(runtime, count);
    const Array<std::uint64_t> dest(runtime, count);
    for (std::size_t i = 0; i < count; ++i) source[i] = pattern(context.my_pe(), i);
    context.barrier();
    // A word, what would fit inline, and more.
    for (const auto& [first, words] : {std::pair{0, 1}, {1, 3}, {4, 36}}) {
      context.get(device.get() + first, &source[first], words, next_pe(context));
      context.put(&dest[first], device.get() + first, words, next_pe(context));
    }
    context.barrier();
    CHECK(std::equal(source.get(), source.get() + count, dest.get()));
  });
}

TEST_CASE("puts and gets longer than a staging buffer arrive whole") {
  for_each_job({.most_pes = 3}, [](Runtime& runtime) {
    check_transfers(runtime, {host}, Local::allocated, {128 << 10, (128 << 10) + 1});
    check_transfers(runtime, {thread}, Local::allocated, {4096, 4097});
    check_transfers(runtime, {partial_wave, work_group}, Local::allocated, {5 * 4096 + 1});
  });
}

struct CountElements {
  std::uint32_t* words;

  template <class Group>
  BELFRY_HD void operator()(BasicContext<Group> context, Verdict*) const {
    const int pe = next_pe(context.thread());
    context.put(words + 8, words, 3, pe);
    context.template put<void>(words + 12, words, 8, pe);
  }
};

TEST_CASE("counts are in elements, or in bytes for void") {
  for_each_caller({.most_pes = 2}, [](Runtime& runtime, Caller caller) {
    const Array<std::uint32_t> words(runtime, 16);
    std::fill_n(words.get(), 8, ~0U);
    run_as(runtime, caller, CountElements{words.get()});
    runtime.context().barrier();
    const std::vector<std::uint32_t> expected{~0U, ~0U, ~0U, 0, ~0U, ~0U, 0, 0};
    CHECK(std::equal(expected.begin(), expected.end(), &words[8]));
  });
}

}  // namespace
}  // namespace belfry::test::transfers_test

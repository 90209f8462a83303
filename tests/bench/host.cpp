// The host API, from PE 0 to PE 1, and collectives over all PEs. This file uses OpenSHMEM 1.4
// alone, so that other_library.cpp can measure another implementation with the same loops.
#include <shmem.h>

#include <array>
#include <cstring>
#include <numeric>
#include <span>

#include "tests/bench/host.hpp"

namespace belfry::bench {
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20;
constexpr std::size_t window = 64;

/// Symmetric words, which every PE has set when the constructor returns.
class Words : public std::span<long> {
 public:
  explicit Words(std::size_t count, long value = 0)
      : span(static_cast<long*>(shmem_malloc(count * sizeof(long))), count) {
    require(data() != nullptr, "the symmetric heap is too small");
    std::fill(begin(), end(), value);
    shmem_barrier_all();
  }
  ~Words() {
    // The others will not come to a collective after a failed check.
    if (std::uncaught_exceptions() == 0) shmem_free(data());
  }
  Words(const Words&) = delete;
  Words& operator=(const Words&) = delete;
};

/// The seconds that `round(i)` takes, for i from 1, on the first `pes` PEs. All then meet.
template <class Round>
double each_of(long rounds, int pes, Round round) {
  const long own = shmem_my_pe() < pes ? rounds : 0;
  const double seconds = seconds_of([&] {
    for (long i = 1; i <= own; ++i) round(i);
  });
  shmem_barrier_all();
  return seconds / static_cast<double>(rounds);
}

bool is_target() { return shmem_my_pe() == 1; }

double put_and_quiet(long rounds) {
  const Words word(1);
  const double seconds = each_of(rounds, 1, [&](long i) {
    shmem_long_put(word.data(), &i, 1, 1);
    shmem_quiet();
  });
  require(!is_target() || word[0] == rounds, "the last put is missing");
  return seconds;
}

double half_round_trip(long rounds) {
  const Words flag(1);
  const int me = shmem_my_pe();
  const double seconds = each_of(rounds, 2, [&](long i) {
    if (me == 0) shmem_long_p(flag.data(), i, 1);
    shmem_long_wait_until(flag.data(), SHMEM_CMP_EQ, i);
    if (me == 1) shmem_long_p(flag.data(), i, 0);
  });
  return seconds / 2;
}

double get(long rounds) {
  const Words word(1, 70 + shmem_my_pe());
  return each_of(rounds, 1, [&](long) {
    long value = 0;
    shmem_long_get(&value, word.data(), 1, 1);
    require(value == 71, "a get gave the wrong value");
  });
}

double put_in_window(long rounds) {
  const Words words(window);
  std::array<long, window> source{};
  const double seconds = each_of(rounds, 1, [&](long i) {
    for (std::size_t k = 0; k < window; ++k) {
      source[k] = i + static_cast<long>(k);
      shmem_long_put_nbi(&words[k], &source[k], 1, 1);
    }
    shmem_quiet();
  });
  std::iota(source.begin(), source.end(), rounds);
  require(!is_target() || std::ranges::equal(words, source), "a put of the last window is missing");
  return seconds / window;
}

double fetch_add(long rounds) {
  const Words counter(1);
  return each_of(rounds, 1, [&](long i) {
    require(shmem_long_atomic_fetch_add(counter.data(), 1, 1) == i - 1, "an add was lost");
  });
}

enum class Move : std::uint8_t { copy, put_and_quiet, stream };

/// The buffers are reused, so small ones stay in cache.
double move_bytes(long rounds, std::size_t bytes, Move how) {
  const Words source(bytes / sizeof(long));
  const Words dest(source.size(), -1);
  std::iota(source.begin(), source.end(), rounds);
  const double seconds = each_of(rounds, 1, [&](long i) {
    if (how == Move::stream) {
      shmem_putmem_nbi(dest.data(), source.data(), bytes, 1);
    } else if (how == Move::copy) {
      source[0] = i;
      std::memcpy(dest.data(), source.data(), bytes);
    } else {
      source[0] = i;
      shmem_putmem(dest.data(), source.data(), bytes, 1);
    }
    if (how != Move::stream || i == rounds) shmem_quiet();
  });
  require(shmem_my_pe() != (how == Move::copy ? 0 : 1) || std::ranges::equal(dest, source),
          "a long message has wrong bytes");
  return seconds;
}

double barrier(long rounds) {
  shmem_barrier_all();
  return each_of(rounds, shmem_n_pes(), [](long) { shmem_barrier_all(); });
}

/// Rounds alternate between two sets of arrays, so that none needs a barrier before it.
double sum(long rounds, std::size_t count) {
  struct Set {
    Words source;
    Words dest{source.size()};
    Words work{std::max<std::size_t>(source.size() / 2 + 1, SHMEM_REDUCE_MIN_WRKDATA_SIZE)};
    Words sync{SHMEM_REDUCE_SYNC_SIZE, SHMEM_SYNC_VALUE};
  };
  const long me = shmem_my_pe();
  const int pes = shmem_n_pes();
  const long ranks = long{pes} * (pes - 1) / 2;
  const std::array<Set, 2> sets{{{Words(count, me)}, {Words(count, me)}}};
  const double seconds = each_of(rounds, pes, [&](long i) {
    const Set& set = sets.at(i % 2);
    set.source[0] = me + i;
    shmem_long_sum_to_all(set.dest.data(), set.source.data(), static_cast<int>(count), 0, 0, pes,
                          set.work.data(), set.sync.data());
    require(set.dest[0] == ranks + i * pes, "a sum is wrong");
  });
  const std::span rest = sets[1].dest.subspan(1);
  require(std::ranges::count(rest, ranks) == std::ssize(rest), "a long sum is wrong");
  return seconds;
}

}  // namespace

void measure_host(Report& report, const std::string& conditions) {
  report.begin("host", conditions);
  const auto seconds = [&](auto measure, unsigned rounds, auto... more) {
    return median_of(report, [&] { return measure(report.rounds(rounds), more...); });
  };
  const auto add_time = [&](const char* name, double each) {
    report.add({name, 1e6 * each, "us"});
  };
  constexpr unsigned many = 20'000;
  add_time("8 B put and quiet", seconds(put_and_quiet, many));
  add_time("ping-pong, half round trip", seconds(half_round_trip, many));
  add_time("8 B get", seconds(get, many));
  add_time("fetch-add", seconds(fetch_add, many));
  report.add({"8 B non-blocking puts", 1e-6 / seconds(put_in_window, many / 20), "M/s"});
  for (std::size_t bytes = 64; bytes <= 16 * mebibyte; bytes *= 4) {
    const auto rounds = static_cast<unsigned>(std::min<std::size_t>(many, 128 * mebibyte / bytes));
    const auto size = static_cast<double>(bytes);
    const auto rate = [&](Move how) {
      return 1e-9 * size / seconds(move_bytes, rounds, bytes, how);
    };
    report.add({"put and quiet",
                rate(Move::put_and_quiet),
                "GB/s",
                {{"bytes", size}, {"streamed", rate(Move::stream)}, {"memcpy", rate(Move::copy)}}});
  }
  add_time("barrier", seconds(barrier, many));
  add_time("8 B sum", seconds(sum, many, 1));
  add_time("1 MiB sum", seconds(sum, many / 100, mebibyte / sizeof(long)));
}

void measure_streams(Report& report, const std::string& conditions) {
  report.begin("streams", conditions);
  for (const std::size_t bytes : {mebibyte / 256, mebibyte / 16, mebibyte}) {
    const unsigned puts = report.rounds(static_cast<unsigned>(16 * mebibyte / bytes));
    const double seconds = median_of(report, [&] { return move_bytes(puts, bytes, Move::stream); });
    const auto size = static_cast<double>(bytes);
    report.add({"non-blocking puts, then one quiet",
                size / mebibyte / seconds,
                "MiB/s",
                {{"bytes", size}, {"puts", puts}}});
  }
}

}  // namespace belfry::bench

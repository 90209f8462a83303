// What the suites share: their figures, their clock, and how they refuse wrong data.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace belfry::bench {

struct Figure {
  std::string name;
  double value;
  std::string unit;
  /// What it was measured at, and what was counted beside it: `{"threads", 256}`.
  std::vector<std::pair<std::string, double>> details{};
};

/// Prints figures on standard output as they come: a table, or a JSON object on each line.
class Report {
 public:
  enum class Format : std::uint8_t { table, json, silent };

  explicit Report(Format format, bool quick = false, unsigned shortening = 1)
      : format_(format), quick_(quick), shortening_(shortening) {}

  /// One that makes the same rounds and prints nothing, for the other PEs of a job.
  [[nodiscard]] Report silenced() const { return Report(Format::silent, quick_, shortening_); }

  /// `conditions` says what the suite's figures are, and what they are not.
  void begin(const std::string& suite, const std::string& conditions);
  void add(const Figure& figure) const;

  /// A quick run checks the same data, but is too short for its figures to mean anything.
  [[nodiscard]] bool is_quick() const { return quick_; }
  /// How often to repeat something that a full run repeats `full` times.
  [[nodiscard]] unsigned rounds(unsigned full) const {
    return quick_ ? std::min(full, 3U) : std::max(full / shortening_, 1U);
  }

 private:
  Format format_;
  bool quick_;
  unsigned shortening_;
  std::string suite_;
  std::string conditions_;
};

inline void require(bool holds, const char* failure) {
  if (!holds) throw std::runtime_error(failure);
}

template <class Work>
double seconds_of(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The median of five results of `measure()`, after one that warms up.
template <class Measure>
double median_of(const Report& report, Measure measure) {
  if (report.is_quick()) return measure();
  measure();
  std::vector<double> results(5);
  std::generate(results.begin(), results.end(), measure);
  std::sort(results.begin(), results.end());
  return results[results.size() / 2];
}

}  // namespace belfry::bench

// Writes a trace's records in Chrome's JSON trace format, which Perfetto opens. Each PE is a
// process, with a track for each queue and one for what it receives.
#pragma once

#include <cstdint>
#include <deque>
#include <iosfwd>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include <nlohmann/json_fwd.hpp>

#include "hal/nic/nic.hpp"
#include "sim/trace/record.hpp"

namespace belfry::cli {

class Timeline {
 public:
  /// How every timeline starts.
  static constexpr std::string_view opening = R"({"displayTimeUnit":"ns","traceEvents":[)";

  explicit Timeline(std::ostream& out);

  /// The record must have passed a replay.
  void add(const sim::trace::Record& record);
  void finish();

 private:
  /// A PE, and a QP number or 0 for what the PE receives.
  using Track = std::pair<std::uint64_t, std::uint64_t>;

  struct Doorbell {
    std::uint16_t limit;
    double time;
  };

  struct Queue {
    std::deque<Doorbell> doorbells;
    std::map<std::uint64_t, double> posted;  ///< By WQEBB: when each WQE in flight was rung for.
  };

  void add_wqe(const sim::trace::Record& record);
  void add_packet(const sim::trace::Record& record);
  void add_completion(const sim::trace::Record& record);
  /// Gives the time at which it was drawn.
  double slice(const Track& track, std::string_view name, const nlohmann::json& details);
  void event(const Track& track, nlohmann::json fields);

  std::ostream* out_;
  const char* separator_ = "\n";
  std::optional<std::uint64_t> origin_;
  std::uint64_t nanoseconds_ = 0;
  std::uint64_t arrows_ = 0;
  std::set<Track> named_;
  std::map<Track, Queue> queues_;
  std::map<Track, hal::QueueType> transports_;  ///< By the first queue of each set.
  std::map<std::uint64_t, std::string> ports_;  ///< Their names, in a trace of `belfry vnic`.
};

}  // namespace belfry::cli

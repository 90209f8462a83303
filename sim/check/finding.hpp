#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "sim/check/sources.hpp"

namespace belfry::sim::check {

/// A thread, as reports name it.
struct Who {
  std::uint32_t pe = 0;
  /// A host thread's number in its PE, from 1 for the main one, or a lane's in its block.
  std::uint32_t thread = 0;
  std::optional<std::uint32_t> block{};
  /// For work on a stream: where it was queued.
  SiteId queued_at = 0;
  std::uint32_t device = 0;

  [[nodiscard]] std::string text() const;
};

struct Finding {
  enum class Class : std::uint8_t {
    buffer_in_use,
    missing_order,
    weak_signal,
    race,
    memory_order,
    atomicity,
    mismatch,
    bad_target,
    group_misuse,
    hang,
    probable_hang,
    failure,
  };
  static constexpr std::array class_names{
      "buffer-in-use", "missing-order", "weak-signal",  "race", "memory-order",  "atomicity",
      "mismatch",      "bad-target",    "group-misuse", "hang", "probable-hang", "failure"};

  /// One of the places involved, and what happened there.
  struct Part {
    Location location;
    Who who;
    std::string what;
  };

  /// One step of the order that does lead from the first part to the second.
  struct Link {
    Part part;
    bool breaks = false;
  };

  Class kind;
  std::string summary;
  std::vector<Part> parts{};
  std::string memory{};  ///< The variable or allocation, if one is involved.
  std::string remedy{};
  std::vector<Link> chain{};
  /// Where to mend it. Findings with the same cause are one report. If there is none,
  /// the parts are the cause.
  std::vector<Location> cause{};

  [[nodiscard]] const char* class_name() const {
    return class_names.at(static_cast<std::size_t>(kind));
  }
};

/// Who did something, and where.
struct Origin {
  Who who;
  SiteId site = 0;
};

/// Collects the findings of one run.
class Findings {
 public:
  explicit Findings(Sources& sources) : sources_(&sources) {}

  /// False if this pair of sites has been reported already, so that there is no need to word it.
  bool is_new(SiteId one, SiteId other = 0);
  Finding::Part part(const Origin& origin, std::string what);
  [[nodiscard]] std::string place_of(const Origin& origin) {
    return part(origin, {}).location.text();
  }
  void add(Finding finding);
  void replace(std::size_t number, Finding finding) { all_.at(number) = std::move(finding); }
  /// For one that the job survives, whatever its class.
  void add_and_go_on(Finding finding) { all_.push_back(std::move(finding)); }

  /// Whether there is one that may well make the job fail or hang.
  [[nodiscard]] bool explain_an_end() const { return fatal_; }
  [[nodiscard]] const std::vector<Finding>& all() const { return all_; }
  [[nodiscard]] Sources& sources() const { return *sources_; }

 private:
  Sources* sources_;
  std::set<std::pair<SiteId, SiteId>> pairs_;
  std::vector<Finding> all_;
  bool fatal_ = false;
};

}  // namespace belfry::sim::check

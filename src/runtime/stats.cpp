#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string_view>

#include <belfry/stats.hpp>

#include "src/runtime/stats_text.hpp"

namespace belfry {

namespace {

/// The counts are unsigned, so a factor of all ones subtracts.
Stats& add(Stats& total, const Stats& other, std::uint64_t factor) {
  for (std::size_t kind = 0; kind < operation_kinds; ++kind) {
    total.operations.at(kind) += factor * other.operations.at(kind);
  }
  total.peers.resize(std::max(total.peers.size(), other.peers.size()));
  for (std::size_t pe = 0; pe < other.peers.size(); ++pe) {
    for (std::uint64_t PeerStats::* count :
         {&PeerStats::operations, &PeerStats::bytes, &PeerStats::wqes, &PeerStats::doorbells}) {
      total.peers[pe].*count += factor * other.peers[pe].*count;
    }
  }
  return total;
}

}  // namespace

Stats& Stats::operator+=(const Stats& other) { return add(*this, other, 1); }

Stats& Stats::operator-=(const Stats& other) { return add(*this, other, ~std::uint64_t{0}); }

std::string describe(const Stats& stats, int pe) {
  constexpr std::array<std::string_view, operation_kinds> names{
      "put",   "get",   "put-signal", "atomic",    "fetching atomic",
      "fence", "quiet", "wait",       "collective"};
  std::string calls;
  for (std::size_t kind = 0; kind < operation_kinds; ++kind) {
    if (stats.operations.at(kind) == 0) continue;
    calls += fmt::format("{}{} {}", calls.empty() ? "" : ", ", stats.operations.at(kind),
                         names.at(kind));
  }
  std::string text = fmt::format("belfry: PE {} calls: {}\n", pe, calls.empty() ? "none" : calls);
  for (std::size_t peer = 0; peer < stats.peers.size(); ++peer) {
    const PeerStats& sent = stats.peers[peer];
    if (sent.operations == 0 && sent.doorbells == 0) continue;
    text += fmt::format("belfry: PE {} to PE {}: {} operations, {} WQEs, {} doorbells, {} bytes",
                        pe, peer, sent.operations, sent.wqes, sent.doorbells, sent.bytes);
    if (sent.operations > 1 && sent.wqes != 0) {
      const auto each = [&](std::uint64_t count) {
        return static_cast<double>(count) / static_cast<double>(sent.operations);
      };
      text += fmt::format(" ({:.3g} WQEs and {:.3g} doorbells an operation)", each(sent.wqes),
                          each(sent.doorbells));
    }
    text += '\n';
  }
  return text;
}

}  // namespace belfry

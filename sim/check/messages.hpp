// The order that MPI's calls give, and their mistakes. sim/mpi/ decides who takes from whom.
#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>

#include "sim/check/hangs.hpp"
#include "sim/check/history.hpp"
#include "sim/check/threads.hpp"

namespace belfry::sim::check {

class Messages {
 public:
  Messages(Findings& findings, Hangs& hangs, History& history)
      : findings_(&findings), hangs_(&hangs), history_(&history) {}

  void take(Thread& thread, const Event& event, const Origin& origin, std::string_view text);

 private:
  struct Posting {
    Release release;
    Origin origin;
    std::uint64_t medium;
  };

  void report_mismatch(const Origin& first, const Origin& second, std::string_view text);

  Findings* findings_;
  Hangs* hangs_;
  History* history_;
  std::uint64_t posted_ = 0;
  std::unordered_map<std::uint64_t, Posting> postings_;
};

}  // namespace belfry::sim::check

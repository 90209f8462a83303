// The configurations that conformance tests run in.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <belfry/settings.hpp>
#include <belfry/sim/options.hpp>

namespace belfry::test {

enum class Fabric : std::uint8_t { rc, dc_compact, dc_full };

struct Job {
  static constexpr int most_pes = 8;

  int pes = 2;
  Fabric fabric = Fabric::rc;
  int pes_per_node = 1;
  int wave = 64;
  std::uint32_t depth = 256;
  std::uint32_t queues_per_peer = 1;
  bool packets_only = false;
  bool big_endian_replies = false;
  bool lockstep = false;
  std::uint64_t scatter_seed = 0;
  std::uint64_t first_count = 0;
  std::uint32_t max_message = sim::Options{}.max_message;
  std::size_t heap_size = std::size_t{64} << 20;
  HeapMemory heap_memory = HeapMemory::host;
  bool stats = false;
  /// For a case that counts WQEs. Under a seed there would otherwise be NOPs too.
  bool queue_order = false;

  /// Words such as "pes=3 dc-full per-node=2 wave=32 depth=4", for CONFORMANCE_JOB to choose by.
  [[nodiscard]] std::string name() const;
  /// They have no time limit yet.
  [[nodiscard]] Settings settings() const;
  /// The audit is on.
  [[nodiscard]] sim::Options options() const;
};

/// What a body can run in.
struct Needs {
  int least_pes = 1;
  int most_pes = Job::most_pes;
};

/// A few jobs in which each fabric meets each layout of nodes, and each other choice occurs.
std::vector<Job> covering_jobs(const Needs& needs = {});

/// Each of `jobs` with waves of 32 and of 64.
std::vector<Job> at_both_widths(const std::vector<Job>& jobs);

/// Whether every word of CONFORMANCE_JOB is a word of the job's name.
bool is_chosen(const Job& job);

}  // namespace belfry::test

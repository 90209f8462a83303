#include "tests/conformance/jobs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <sstream>

namespace belfry::test {

std::string Job::name() const {
  constexpr std::array fabrics{"rc", "dc-compact", "dc-full"};
  std::string text = fmt::format("pes={} {} per-node={} wave={} depth={}", pes,
                                 fabrics.at(static_cast<int>(fabric)), pes_per_node, wave, depth);
  if (queues_per_peer != 1) text += fmt::format(" queues={}", queues_per_peer);
  if (packets_only) text += " packets";
  if (big_endian_replies) text += " big-endian";
  if (lockstep) text += " lockstep";
  if (scatter_seed != 0) text += fmt::format(" scatter={}", scatter_seed);
  if (first_count != 0) text += fmt::format(" first-count={:#x}", first_count);
  if (max_message != Job{}.max_message) text += fmt::format(" max-message={}", max_message);
  if (heap_size != Job{}.heap_size) text += fmt::format(" heap={}", heap_size);
  if (heap_memory == HeapMemory::gpu) text += " gpu-heap";
  if (stats) text += " stats";
  return text;
}

Settings Job::settings() const {
  Settings result;
  result.transport = fabric == Fabric::rc ? Transport::rc : Transport::dc;
  result.sim_link = fabric == Fabric::dc_full ? LinkLayer::roce : LinkLayer::infiniband;
  result.pes_per_node = pes_per_node;
  result.heap_size = heap_size;
  result.heap_memory = heap_memory;
  result.queue_depth = depth;
  result.queues_per_peer = result.created_queues_per_peer = queues_per_peer;
  result.stats = stats;
  result.executor.wave_size = wave;
  result.executor.lockstep = lockstep;
  result.executor.scatter_seed = scatter_seed;
  return result;
}

sim::Options Job::options() const {
  return {.audit = true,
          .big_endian_replies = big_endian_replies,
          .packets_only = packets_only,
          .max_message = max_message,
          .first_count = first_count,
          .queue_order = queue_order};
}

std::vector<Job> covering_jobs(const Needs& needs) {
  using enum Fabric;
  std::vector<Job> jobs{
      {.pes = 1, .fabric = rc, .wave = 32},
      {.pes = 2, .fabric = rc},
      {.pes = 2, .fabric = dc_compact, .wave = 32, .depth = 2, .big_endian_replies = true},
      {.pes = 2, .fabric = dc_full, .pes_per_node = 2},
      {.pes = 3, .fabric = dc_full, .wave = 32, .queues_per_peer = 2, .packets_only = true},
      {.pes = 3,
       .fabric = rc,
       .pes_per_node = 2,
       .depth = 4,
       .queues_per_peer = 2,
       .packets_only = true},
      {.pes = 3, .fabric = dc_compact, .pes_per_node = 3, .wave = 32},
      {.pes = 5, .fabric = dc_full, .pes_per_node = 2, .depth = 8, .big_endian_replies = true},
      {.pes = 8, .fabric = dc_compact, .pes_per_node = 2, .wave = 32},
  };
  std::erase_if(
      jobs, [&](const Job& job) { return job.pes < needs.least_pes || job.pes > needs.most_pes; });
  return jobs;
}

std::vector<Job> at_both_widths(const std::vector<Job>& jobs) {
  std::vector<Job> both;
  for (Job job : jobs) {
    for (const int wave : {32, 64}) {
      job.wave = wave;
      both.push_back(job);
    }
  }
  return both;
}

bool is_chosen(const Job& job) {
  const char* variable = std::getenv("CONFORMANCE_JOB");
  std::string choice = variable == nullptr ? "" : variable;
  std::ranges::replace(choice, ',', ' ');
  const std::string name = ' ' + job.name() + ' ';
  std::istringstream words(choice);
  for (std::string word; words >> word;) {
    if (name.find(' ' + word + ' ') == std::string::npos) return false;
  }
  return true;
}

}  // namespace belfry::test

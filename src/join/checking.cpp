#include "src/join/checking.hpp"

#include <pthread.h>

#include <optional>

#include "hal/memory.hpp"
#include "sim/check/record/reporter.hpp"
#include "src/join/shared_variable.hpp"
#include "src/launch/variables.hpp"

namespace belfry {
namespace {

struct Reporting {
  hal::Mapping memory;
  sim::check::Reporter reporter;

  Reporting(hal::Mapping shared, int rank, void (*end_job)(const char*))
      : memory(std::move(shared)),
        reporter(*reinterpret_cast<sim::check::Channel*>(memory.data()), rank,
                 [end_job] { end_job("a thread has spun for long with nothing else happening"); }) {
  }
};

/// Never destroyed: exit handlers are checked too.
constinit Reporting* reporting = nullptr;

}  // namespace

void start_reporting(int rank, void (*end_job)(const char*)) {
  std::optional<hal::Mapping> memory =
      take_shared(launch::checker_variable, sizeof(sim::check::Channel));
  if (!memory) return;
  reporting = new Reporting(std::move(*memory), rank, end_job);
  hal::current_task().witness = &reporting->reporter;
  pthread_atfork(nullptr, nullptr, [] { hal::current_task().witness = nullptr; });
}

void report_hang() {
  if (reporting != nullptr) reporting->reporter.note_hang(/*certain=*/true);
}

bool is_being_checked() { return reporting != nullptr; }

}  // namespace belfry

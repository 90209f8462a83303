// The PE's side of the bootstrap: under `belfry run`, or alone. PMIx leads to group.cpp.
#include "src/bootstrap/bootstrap.hpp"

#include <fmt/core.h>

#include <system_error>

#include <belfry/settings.hpp>

#include "src/bootstrap/ending.hpp"
#include "src/bootstrap/hub_client.hpp"
#include "src/bootstrap/inheritance.hpp"
#include "src/bootstrap/pmix.hpp"
#include "src/bootstrap/protocol.hpp"

namespace belfry {
namespace launch {
namespace {

using std::chrono::milliseconds;

class Alone final : public Bootstrap {
 public:
  explicit Alone(milliseconds limit) : timer_(time_limit(*this, limit)) {}

  [[nodiscard]] Placement placement() const override { return {}; }

  std::vector<std::byte> allgather(std::span<const std::byte> mine) override {
    return {mine.begin(), mine.end()};
  }

  void end_job(int status, std::string_view cause) override {
    flush_if_orderly(cause);
    end_process(status, [&] { print_cause(cause); });
  }

  void leave() override { timer_.reset(); }

 private:
  std::unique_ptr<Timer> timer_;
};

class Launched final : public HubClient {
 public:
  Launched(const Inheritance& inheritance, milliseconds limit)
      : HubClient(inheritance.placement), control_(inheritance.control) {
    checked(ask_to_join(control_), "reach `belfry run`");
    await_welcome(limit);
  }

  void end_job(int status, std::string_view cause) override {
    flush_if_orderly(cause);
    end_process(status, [&] {
      if (is_forked_copy() || send_end(control_, status, cause) < 0) print_cause(cause);
    });
  }

 private:
  void lose_session(int error) override {
    if (error != 0) {
      end_job(failure_status,
              fmt::format("PE {} lost its socket to `belfry run`: {}", placement().rank,
                          std::generic_category().message(error)));
    }
    // The launcher has hung up because the job is over, and it has the cause and the status.
    end_process(failure_status, [] {});
  }

  void part() override {
    if (send_leave(control_) < 0) lose_session(0);
  }

  int control_;
};

}  // namespace
}  // namespace launch

Placement launcher_placement() {
  const auto inheritance = launch::find_inheritance();
  if (inheritance) return inheritance->placement;
  if (!launch::joins_through_pmix()) return {};
  const Rendezvous job = launch::pmix_rendezvous();
  return {job.rank, job.size};
}

std::unique_ptr<Bootstrap> join_launcher() { return join_launcher(Settings::from_environment()); }

std::unique_ptr<Bootstrap> join_launcher(const Settings& settings) {
  const auto inheritance = launch::claim_inheritance();
  if (!inheritance && launch::joins_through_pmix()) {
    return join_group(launch::pmix_rendezvous(), settings);
  }
  if (!inheritance) return std::make_unique<launch::Alone>(settings.timeout);
  // The launcher keeps the environment's limit itself, and can name every PE that is late.
  const bool launchers_limit = settings.timeout == Settings::from_environment().timeout;
  return std::make_unique<launch::Launched>(
      *inheritance, launchers_limit ? std::chrono::milliseconds{0} : settings.timeout);
}

}  // namespace belfry

#include "src/bootstrap/pmix.hpp"

#include <fmt/core.h>
#include <pmix.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string>

#include "src/bootstrap/ending.hpp"
#include "src/bootstrap/protocol.hpp"
#include "src/settings/launcher_variables.hpp"
#include "src/settings/table.hpp"

namespace belfry::launch {
namespace {

/// Plain values, so that they are still there for exit handlers.
struct Connection {
  pmix_proc_t self{};
  int size = 0;
  pid_t process = 0;
  std::uint64_t exchanges = 0;
};

std::atomic<bool> disconnecting{false};

struct ReleaseValue {
  void operator()(pmix_value_t* value) const { PMIX_VALUE_RELEASE(value); }
};
using Value = std::unique_ptr<pmix_value_t, ReleaseValue>;

/// The start of a claim on this process's rank. The claimant's process id follows.
std::string claim_prefix() {
  return fmt::format("{}.{}:", variable_value("PMIX_NAMESPACE"), variable_value("PMIX_RANK"));
}

std::string own_claim() { return claim_prefix() + std::to_string(getpid()); }

void require(pmix_status_t status, const char* action) {
  if (status == PMIX_SUCCESS) return;
  throw Error(fmt::format(
      "PE {} cannot {} through PMIx ({}); see whether another PE has failed, and that the launcher "
      "is running and its PMIX_* variables and temporary folder reach this process",
      variable_value("PMIX_RANK"), action, PMIx_Error_string(status)));
}

Value get(pmix_proc_t owner, pmix_rank_t rank, const char* key, pmix_data_type_t type,
          const char* action) {
  owner.rank = rank;
  pmix_value_t* found = nullptr;
  require(PMIx_Get(&owner, key, nullptr, 0, &found), action);
  Value value(found);
  if (value->type != type) require(PMIX_ERR_TYPE_MISMATCH, action);
  return value;
}

void on_lost_launcher(std::size_t /*handler*/, pmix_status_t /*event*/,
                      const pmix_proc_t* /*source*/, pmix_info_t* /*info*/, std::size_t /*count*/,
                      pmix_info_t* /*results*/, std::size_t /*result_count*/,
                      pmix_event_notification_cbfunc_fn_t done, void* state) {
  if (!disconnecting) {
    end_process(failure_status, [] {
      print_cause(fmt::format("PE {} has lost its launcher", variable_value("PMIX_RANK")));
    });
  }
  if (done != nullptr) done(PMIX_SUCCESS, nullptr, 0, nullptr, nullptr, state);
}

Connection& connection();

void disconnect() {
  if (getpid() != connection().process) return;
  disconnecting = true;
  PMIx_Finalize(nullptr, 0);
}

// PMIx counts its users, so an MPI library's own init and finalize may come at any time.
Connection connect() {
  Connection made{.process = getpid()};
  require(PMIx_Init(&made.self, nullptr, 0), "reach its launcher");
  made.size = static_cast<int>(
      get(made.self, PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, PMIX_UINT32, "learn the job's size")
          ->data.uint32);
  // Without a callback this waits, and gives the handler's number or a negative status.
  pmix_status_t lost = PMIX_ERR_LOST_CONNECTION;
  const pmix_status_t handler =
      PMIx_Register_event_handler(&lost, 1, nullptr, 0, on_lost_launcher, nullptr, nullptr);
  if (handler < 0) require(handler, "watch its launcher");
  setenv(pmix_claim_variable, own_claim().c_str(), /*replace=*/1);
  std::atexit(disconnect);
  return made;
}

Connection& connection() {
  static Connection only = connect();
  return only;
}

bool allgather(void* /*state*/, const void* mine, void* all, std::size_t bytes) {
  Connection& job = connection();
  const char* action = "meet the other PEs";
  const std::string key = fmt::format("belfry.{}", job.exchanges++);
  pmix_value_t value{};
  value.type = PMIX_BYTE_OBJECT;
  value.data.bo = {static_cast<char*>(const_cast<void*>(mine)), bytes};
  require(PMIx_Put(PMIX_GLOBAL, key.c_str(), &value), action);
  require(PMIx_Commit(), action);

  pmix_info_t collect{};
  const bool yes = true;
  require(PMIx_Info_load(&collect, PMIX_COLLECT_DATA, &yes, PMIX_BOOL), action);
  require(PMIx_Fence(nullptr, 0, &collect, 1), action);

  for (int rank = 0; rank < job.size; ++rank) {
    const Value theirs = get(job.self, rank, key.c_str(), PMIX_BYTE_OBJECT, action);
    if (theirs->data.bo.size != bytes) {
      throw Error(fmt::format("PE {} and PE {} were built with different versions of Belfry",
                              job.self.rank, rank));
    }
    std::memcpy(static_cast<char*>(all) + bytes * rank, theirs->data.bo.bytes, bytes);
  }
  return true;
}

void abort_job(int status) { PMIx_Abort(status, "Belfry ended the job", nullptr, 0); }

}  // namespace

bool pmix_is_offered() {
  return !variable_value("PMIX_NAMESPACE").empty() && !variable_value("PMIX_RANK").empty();
}

bool pmix_is_taken() {
  const std::string_view claim = variable_value(pmix_claim_variable);
  return claim.starts_with(claim_prefix()) && claim != own_claim();
}

Rendezvous pmix_rendezvous() {
  const Connection& job = connection();
  return {.rank = static_cast<int>(job.self.rank),
          .size = job.size,
          .allgather = allgather,
          .abort = abort_job};
}

}  // namespace belfry::launch

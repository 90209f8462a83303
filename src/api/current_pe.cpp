#include <atomic>
#include <cstdlib>
#include <exception>
#include <utility>
#include <vector>

#include <belfry/detail/current_pe.hpp>
#include <belfry/hal/base/checker_hooks.hpp>

#include "src/api/mpi_rendezvous.hpp"
#include "src/backend/agreement.hpp"
#include "src/backend/process_job.hpp"
#include "src/bootstrap/bootstrap.hpp"
#include "src/bootstrap/ending.hpp"
#include "src/bootstrap/inheritance.hpp"
#include "src/bootstrap/mpi_use.hpp"
#include "src/runtime/pe.hpp"
#include "src/settings/nvshmem.hpp"

namespace belfry::detail {
namespace {

// Plain values, so that they are still there for exit handlers and for kernels running at exit.
HostRuntime* process_pe = nullptr;
int users = 0;
/// Whether the process has joined a job, for threads that ask while another starts or finishes it.
std::atomic<bool> has_process_pe{false};

/// A job that has been joined, whose PE starts once the program has chosen its GPU.
struct Unstarted {
  JoinedJob* job = nullptr;
  MachineTeams teams{};
} unstarted;

std::vector<hal::KernelUnit>& units() {
  static auto* const all = new std::vector<hal::KernelUnit>;
  return *all;
}

HostRuntime* find_pe() {
  void* own = hal::current_task().pe;
  return own != nullptr ? static_cast<HostRuntime*>(own) : process_pe;
}

/// C callers cannot catch, so an error ends the job here.
template <class Action>
auto or_die(Action action) {
  try {
    return action();
  } catch (const std::exception& error) {
    if (process_pe != nullptr) process_pe->pe().report(error.what());
    hal::die_on_host(error.what());
  }
}

/// A program for a real GPU may also have units that were compiled without it.
const hal::GpuCalls* program_gpu() {
  const hal::GpuCalls* found = nullptr;
  for (const hal::KernelUnit& unit : units()) {
    if (found == nullptr || found->emulated) found = &unit.gpu_calls();
  }
  return found;
}

void set_roots(const void* root) {
  for (const hal::KernelUnit& unit : units()) unit.set_root(root);
}

void start_joined(std::unique_ptr<JoinedJob> job) {
  process_pe = new HostRuntime(std::move(job));
  set_roots(process_pe->default_context().kernel);
  has_process_pe = true;
}

/// As find_pe(), but it starts a PE that awaits the choice of its GPU.
HostRuntime* started_pe() {
  HostRuntime* runtime = find_pe();
  if (runtime != nullptr || unstarted.job == nullptr) return runtime;
  or_die([] { start_joined(std::unique_ptr<JoinedJob>(std::exchange(unstarted, {}).job)); });
  return process_pe;
}

Placement current_placement() {
  if (awaits_gpu_choice()) return unstarted.job->bootstrap().placement();
  const HostRuntime* runtime = find_pe();
  if (runtime != nullptr) return runtime->pe().placement();
  const std::optional<Placement> foreign = launch::foreign_placement();
  return foreign ? *foreign : or_die(launcher_placement);
}

void start_pe(const auto&... meeting) {
  if (hal::current_task().pe != nullptr || users++ != 0) return;
  or_die([&] { start_joined(join_job(Settings::from_environment(), program_gpu(), meeting...)); });
}

void start_as_nvshmem(const auto&... meeting) {
  if (hal::current_task().pe != nullptr || users++ != 0) return;
  or_die([&] {
    const Settings settings = nvshmem_settings();
    std::unique_ptr<JoinedJob> job = join_job(settings, program_gpu(), meeting...);
    if (const auto teams = await_gpu_choice(job->bootstrap(), settings, program_gpu())) {
      unstarted = {job.release(), *teams};
      has_process_pe = true;
    } else {
      start_joined(std::move(job));
      if (settings.heap_memory != HeapMemory::gpu) return;
      hal::tell_checker([](hal::CheckerHooks& checker) {
        checker.note_storage({hal::Storage::Kind::gpu_heaps, nullptr});
      });
    }
  });
}

}  // namespace

bool register_unit(const hal::KernelUnit& unit) {
  units().push_back(unit);
  // Loading a kernel lazily waits for the running ones, which may be waiting for it. `belfry run`
  // sets this too, but other launchers do not.
  if (!unit.gpu_calls().emulated) setenv("CUDA_MODULE_LOADING", "EAGER", /*replace=*/0);
  // A library with kernels may be loaded after the start.
  if (process_pe != nullptr) or_die([&] { unit.set_root(process_pe->default_context().kernel); });
  return true;
}

void start_current_pe() { start_pe(); }

void start_current_pe(const Rendezvous& rendezvous) { start_pe(rendezvous); }

void start_current_pe(const Invitation& invitation) { start_pe(invitation); }

void start_nvshmem_pe() {
  if (nvshmem_starts_on_mpi() && launch::mpi_has_started()) {
    start_nvshmem_pe_on_mpi(nullptr);
  } else {
    start_as_nvshmem();
  }
}

void start_nvshmem_pe(const Invitation& invitation) { start_as_nvshmem(invitation); }

void start_nvshmem_pe_on_mpi(const void* communicator) {
  if (!should_meet_through_mpi()) {
    start_as_nvshmem();
    return;
  }
  MpiRendezvous mpi = or_die([&] { return MpiRendezvous(communicator); });
  start_as_nvshmem(mpi.rendezvous());
}

bool awaits_gpu_choice() { return find_pe() == nullptr && unstarted.job != nullptr; }

Membership early_membership(Team team) {
  if (!awaits_gpu_choice()) return {};
  if (team == Team::world()) return Membership::in({0, 1, current_size()}, current_rank());
  if (team == Team::machine()) return unstarted.teams.machine;
  return team == Team::rail() ? unstarted.teams.rail : Membership{};
}

// Under `belfry run` with no seed, MPI's world would be one process. That is right for a job of
// one, and an MPI program with more is refused once it has joined, so that there is one message.
bool should_meet_through_mpi() {
  if (hal::current_task().pe != nullptr) return false;
  if (launch::foreign_placement()) return true;
  const hal::GpuCalls* gpu = program_gpu();
  if (launch::has_seeded_mpi() && (gpu == nullptr || gpu->emulated)) return true;
  if (or_die(launcher_placement).size > 1) return false;
  return !launch::belfry_run_socket() || !launch::mpi_call_of_program().empty();
}

bool has_current_pe() { return hal::current_task().pe != nullptr || has_process_pe; }

bool has_several_users() { return hal::current_task().pe == nullptr && users > 1; }

bool attempt(void (*action)(const void*), const void* state) {
  try {
    action(state);
    return true;
  } catch (const Error& error) {
    launch::print_cause(error.what());
    return false;
  }
}

void finish_current_pe() {
  if (hal::current_task().pe != nullptr || users == 0) return;
  if (--users != 0) return;
  started_pe();  // Another PE may have needed it.
  or_die([] { set_roots(nullptr); });
  has_process_pe = false;
  delete std::exchange(process_pe, nullptr);
}

HostRuntime& current_pe() {
  HostRuntime* runtime = started_pe();
  if (runtime == nullptr) {
    hal::die_on_host("the library was used before its init call or after its finalize call");
  }
  return *runtime;
}

ContextHandle current_default_context() {
  const HostRuntime* runtime = started_pe();
  return runtime != nullptr ? runtime->default_context() : ContextHandle{};
}

int current_rank() { return current_placement().rank; }

int current_size() { return current_placement().size; }

void exit_job(int status) {
  if (HostRuntime* runtime = find_pe()) runtime->exit(status);
  if (awaits_gpu_choice()) unstarted.job->bootstrap().end_job(status, {});
  std::exit(status);  // NOLINT(concurrency-mt-unsafe): no task of the library is running.
}

}  // namespace belfry::detail

// The one piece of global state, which only the API spellings use: the PE that their calls mean. It
// is the task's if it has one, as in a Cluster on the CPU, and else the process's.
#pragma once

#include <belfry/context.hpp>
#include <belfry/hal/gpu/kernel_root.hpp>
#include <belfry/host_runtime.hpp>

namespace belfry::detail {

/// Called before main() by each translation unit that may hold kernels.
bool register_unit(const hal::KernelUnit& unit);

/// Starts the process's PE, or counts one more user of it. A failure ends the job with a message.
void start_current_pe();
void start_current_pe(const Rendezvous& rendezvous);
void start_current_pe(const Invitation& invitation);
// These three do the same by NVSHMEM's rules and with its variables. If the program has not chosen
// its GPU, they only join the job, and the first call that needs the PE starts it.
void start_nvshmem_pe();
void start_nvshmem_pe(const Invitation& invitation);
/// `communicator` points to an MPI_Comm, or is null for MPI_COMM_WORLD.
void start_nvshmem_pe_on_mpi(const void* communicator);
/// Whether the job has been joined, but the PE is yet to start.
bool awaits_gpu_choice();
/// For a team that is known while awaits_gpu_choice(). Otherwise the size is 0.
Membership early_membership(Team team);
/// For a program built with MPI. False where its PEs already have another way to meet.
bool should_meet_through_mpi();
/// Any thread may ask at any time.
bool has_current_pe();
/// Whether the PE would outlast a call of finish_current_pe().
bool has_several_users();
/// Finishes it when its last user does.
void finish_current_pe();

/// Ends the process with a message if no PE has been started.
HostRuntime& current_pe();
/// Not valid if no PE has been started.
ContextHandle current_default_context();

// These work before the PE is started, and after it has finished.
int current_rank();
int current_size();
[[noreturn]] void exit_job(int status);

/// For a call that reports failure by its result: shows the reason and gives false.
bool attempt(void (*action)(const void*), const void* state);
template <class Action>
bool attempt(const Action& action) {
  return attempt([](const void* state) { (*static_cast<const Action*>(state))(); }, &action);
}

inline namespace BELFRY_PLATFORM {

BELFRY_INLINE Context default_context() {
  return Context(BELFRY_GPU_OR_HOST(
      (ContextHandle{nullptr, static_cast<const ContextState*>(hal::kernel_root.pointer), 0}),
      current_default_context()));
}

BELFRY_INLINE int my_pe() { return BELFRY_GPU_OR_HOST(default_context().my_pe(), current_rank()); }
BELFRY_INLINE int n_pes() { return BELFRY_GPU_OR_HOST(default_context().n_pes(), current_size()); }

// These two leave the PE unstarted if they can, since a program chooses its GPU by them.
BELFRY_INLINE int my_pe(Team team) {
  const Membership early = BELFRY_GPU_OR_HOST(Membership{}, early_membership(team));
  return early.size != 0 ? early.rank : default_context().my_pe(team);
}
BELFRY_INLINE int n_pes(Team team) {
  const Membership early = BELFRY_GPU_OR_HOST(Membership{}, early_membership(team));
  return early.size != 0 ? early.size : default_context().n_pes(team);
}

/// Where a kernel's loads and stores reach `pe`'s copy of an object, whichever side asks.
BELFRY_INLINE void* kernel_ptr(Context context, const void* object, int pe) {
  if (hal::in_kernel()) return context.ptr(const_cast<void*>(object), pe);
  return BELFRY_GPU_OR_HOST(nullptr, current_pe().kernel_ptr(object, pe));
}

[[noreturn]] BELFRY_INLINE void exit_from_either_side(int status) {
  if (!hal::in_kernel()) BELFRY_GPU_OR_HOST(void(), exit_job(status));
  default_context().exit(status);
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail

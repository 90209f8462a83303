// The MPI functions that a seed can schedule. Each keeps its name from MPI, since findings name a
// call by its frame on the stack. An erroneous call ends the job, as under MPI's default handler.
#include <dlfcn.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <climits>
#include <cstdlib>
#include <optional>
#include <unordered_map>

#include "sim/mpi/exchanges.hpp"
#include "sim/mpi/shim.hpp"

namespace belfry::sim::mpi {
namespace {

constexpr int success = 0;

constinit Launcher process_launcher{};

[[noreturn]] void end_job(int status, const std::string& cause) {
  process_launcher.end_job(status, cause);
  std::abort();
}

[[noreturn]] void refuse(const std::string& reason) {
  hal::tell_checker([&](hal::CheckerHooks& checker) { checker.refuse(reason.c_str()); });
  end_job(EXIT_FAILURE, reason);
}

/// It is inlined so that its caller stays on the stack.
template <class Body>
[[gnu::always_inline]] inline int perform(const char* name, Body body) {
  const hal::Announced announced(hal::Callers::thread, [] { return hal::Call{}; });
  Session* session = Session::current();
  if (session == nullptr || session->is_finalized) {
    refuse(fmt::format("{} is called {}", name,
                       session == nullptr ? "before MPI_Init" : "after MPI_Finalize"));
  }
  try {
    body(Call(name, *session));
  } catch (const Mismatch& mismatch) {
    end_job(EXIT_FAILURE, mismatch.what());
  } catch (const std::exception& error) {
    refuse(fmt::format("{} on PE {}: {}", name, session->rank.seat().process, error.what()));
  }
  return success;
}

void start(const char* name, int thread_level) {
  if (Session::current() != nullptr) refuse(fmt::format("{} is called a second time", name));
  try {
    Session::start(process_launcher, thread_level);
  } catch (const std::exception& error) {
    end_job(EXIT_FAILURE,
            fmt::format("this program calls {}, {} {}", name, unmodelled_call, error.what()));
  }
}

void meet_at_start(const Call& call) { call.rank.run(call.session.world(), {"MPI_Init"}); }

// NOLINTBEGIN(readability-identifier-naming)

int MPI_Init(int* /*argc*/, char*** /*argv*/) {
  start(__func__, /*thread_level=*/0);
  return perform(__func__, meet_at_start);
}

int MPI_Init_thread(int* /*argc*/, char*** /*argv*/, int required, int* provided) {
  start(__func__, required);
  return perform(__func__, [&](const Call& call) {
    meet_at_start(call);
    write_result(provided, required);
  });
}

int MPI_Finalize() {
  return perform(__func__, [](const Call& call) {
    // It waits for all, because the others may have yet to read this process's postings.
    Communicator& world = call.session.world();
    call.rank.run(world, {.call = call.name, .received = from_first(world.size())});
    call.session.is_finalized = true;
  });
}

int MPI_Initialized(int* flag) {
  *flag = Session::current() != nullptr ? 1 : 0;
  return success;
}

int MPI_Finalized(int* flag) {
  *flag = Session::current() != nullptr && Session::current()->is_finalized ? 1 : 0;
  return success;
}

int MPI_Abort(Handle /*comm*/, int code) {
  const Session* session = Session::current();
  const std::string caller =
      session != nullptr ? fmt::format("PE {}", session->rank.seat().process) : "a PE";
  end_job(code & 0xff, fmt::format("{} called MPI_Abort with code {}", caller, code));
}

int MPI_Query_thread(int* provided) {
  return perform(__func__,
                 [&](const Call& call) { write_result(provided, call.session.thread_level); });
}

int MPI_Is_thread_main(int* flag) {
  return perform(__func__, [&](const Call& call) {
    write_result(flag, pthread_equal(call.session.main_thread, pthread_self()) != 0 ? 1 : 0);
  });
}

double MPI_Wtime() {
  // The virtual clock moves only between turns, and the caller may be waiting for a time.
  hal::pause_host(hal::attempt_of_unknown_wait);
  return std::chrono::duration<double>(hal::scheduler().now()).count();
}

double MPI_Wtick() { return 1e-6; }

int MPI_Get_processor_name(char* name, int* length) {
  return perform(__func__, [&](const Call& /*call*/) {
    std::array<char, HOST_NAME_MAX + 1> host{};
    gethostname(host.data(), host.size() - 1);
    write_result(name, host);
    write_result(length, static_cast<int>(std::strlen(host.data())));
  });
}

int MPI_Type_size(Handle type, int* size) {
  return perform(__func__,
                 [&](const Call& call) { write_result<int>(size, call.abi.datatype(type).size); });
}

int MPI_Comm_rank(Handle comm, int* rank) {
  return perform(__func__, [&](const Call& call) {
    write_result(rank, call.session.communicator(comm).rank);
  });
}

int MPI_Comm_size(Handle comm, int* size) {
  return perform(__func__, [&](const Call& call) {
    write_result(size, call.session.communicator(comm).size());
  });
}

int MPI_Comm_split(Handle comm, int colour, int key, void* result) {
  return perform(__func__, [&](const Call& call) { split(call, comm, colour, key, result); });
}

int MPI_Comm_split_type(Handle comm, int type, int key, Handle /*info*/, void* result) {
  return perform(__func__, [&](const Call& call) {
    if (type != call.abi.shared_memory_split() && type != Abi::undefined) {
      throw Error("a seed knows no split type but MPI_COMM_TYPE_SHARED");
    }
    split(call, comm, type, key, result);  // All the PEs are on one host.
  });
}

int MPI_Comm_dup(Handle comm, void* result) {
  return perform(__func__, [&](const Call& call) {
    Communicator& members = call.session.communicator(comm);
    Communicator made{members.next_context(), members.processes, members.rank};
    call.rank.run(members, {call.name});
    call.abi.write_handle(result, call.session.add(std::move(made)));
  });
}

int MPI_Comm_free(void* variable) {
  return perform(__func__, [&](const Call& call) {
    const Handle comm = call.abi.read_handle(variable);
    if (comm == call.abi.world() || comm == call.abi.self()) {
      throw Error("a predefined communicator cannot be freed");
    }
    call.rank.run(call.session.communicator(comm), {call.name});
    call.session.remove(comm);
    call.abi.write_handle(variable, call.abi.null_communicator());
  });
}

int MPI_Send(const void* source, int count, Handle type, int to, int tag, Handle comm) {
  return perform(__func__, [&](const Call& call) {
    finish_send(call, start_send(call, call.buffer(source, count, type), to, tag, comm));
  });
}

int MPI_Ssend(const void* source, int count, Handle type, int to, int tag, Handle comm) {
  return perform(__func__, [&](const Call& call) {
    finish_send(call, start_send(call, call.buffer(source, count, type), to, tag, comm),
                /*synchronous=*/true);
  });
}

int MPI_Recv(void* destination, int count, Handle type, int from, int tag, Handle comm,
             void* status) {
  return perform(__func__, [&](const Call& call) {
    receive(call, call.buffer(destination, count, type), from, tag, comm, status);
  });
}

int MPI_Sendrecv(const void* source, int send_count, Handle send_type, int to, int send_tag,
                 void* destination, int count, Handle type, int from, int tag, Handle comm,
                 void* status) {
  return perform(__func__, [&](const Call& call) {
    const auto send =
        start_send(call, call.buffer(source, send_count, send_type), to, send_tag, comm);
    receive(call, call.buffer(destination, count, type), from, tag, comm, status);
    finish_send(call, send);
  });
}

int MPI_Sendrecv_replace(void* data, int count, Handle type, int to, int send_tag, int from,
                         int tag, Handle comm, void* status) {
  return perform(__func__, [&](const Call& call) {
    const Buffer buffer = call.buffer(data, count, type);
    const auto send = start_send(call, buffer, to, send_tag, comm);
    receive(call, buffer, from, tag, comm, status);
    finish_send(call, send);
  });
}

int MPI_Probe(int from, int tag, Handle comm, void* status) {
  return perform(__func__,
                 [&](const Call& call) { receive(call, std::nullopt, from, tag, comm, status); });
}

int MPI_Get_count(const void* status, Handle type, int* count) {
  return perform(__func__, [&](const Call& call) {
    const std::uint64_t bytes = call.abi.read_status(status).bytes;
    const std::uint64_t each = call.abi.datatype(type).extent;
    const bool fits = bytes % each == 0 && bytes / each <= INT_MAX;
    write_result(count, fits ? static_cast<int>(bytes / each) : Abi::undefined);
  });
}

int MPI_Barrier(Handle comm) {
  return perform(__func__, [&](const Call& call) {
    Communicator& members = call.session.communicator(comm);
    call.rank.run(members,
                  {.call = call.name, .received = from_first(members.size()), .is_barrier = true});
  });
}

int MPI_Bcast(void* data, int count, Handle type, int root, Handle comm) {
  return perform(__func__, [&](const Call& call) {
    Communicator& members = call.session.communicator(comm);
    Collective collective{.call = call.with_root(members, root),
                          .has_several_readers = members.size() > 2};
    if (members.rank == root) {
      collective.sent = {call.buffer(data, count, type)};
    } else {
      collective.received = {{root, call.buffer(data, count, type)}};
    }
    call.rank.run(members, collective);
  });
}

int MPI_Gather(const void* source, int send_count, Handle send_type, void* destination, int count,
               Handle type, int root, Handle comm) {
  return perform(__func__, [&](const Call& call) {
    gather(call, source, send_count, send_type, {destination, type, count}, root, comm);
  });
}

int MPI_Gatherv(const void* source, int send_count, Handle send_type, void* destination,
                const int* counts, const int* offsets, Handle type, int root, Handle comm) {
  return perform(__func__, [&](const Call& call) {
    gather(call, source, send_count, send_type, {destination, type, 0, counts, offsets}, root,
           comm);
  });
}

int MPI_Allgather(const void* source, int send_count, Handle send_type, void* destination,
                  int count, Handle type, Handle comm) {
  return perform(__func__, [&](const Call& call) {
    gather(call, source, send_count, send_type, {destination, type, count}, std::nullopt, comm);
  });
}

int MPI_Allgatherv(const void* source, int send_count, Handle send_type, void* destination,
                   const int* counts, const int* offsets, Handle type, Handle comm) {
  return perform(__func__, [&](const Call& call) {
    gather(call, source, send_count, send_type, {destination, type, 0, counts, offsets},
           std::nullopt, comm);
  });
}

int MPI_Scatter(const void* source, int send_count, Handle send_type, void* destination, int count,
                Handle type, int root, Handle comm) {
  return perform(__func__, [&](const Call& call) {
    scatter(call, {source, send_type, send_count}, destination, count, type, root, comm);
  });
}

int MPI_Scatterv(const void* source, const int* counts, const int* offsets, Handle send_type,
                 void* destination, int count, Handle type, int root, Handle comm) {
  return perform(__func__, [&](const Call& call) {
    scatter(call, {source, send_type, 0, counts, offsets}, destination, count, type, root, comm);
  });
}

int MPI_Alltoall(const void* source, int send_count, Handle send_type, void* destination, int count,
                 Handle type, Handle comm) {
  return perform(__func__, [&](const Call& call) {
    all_to_all(call, {source, send_type, send_count}, {destination, type, count}, comm);
  });
}

int MPI_Alltoallv(const void* source, const int* send_counts, const int* send_offsets,
                  Handle send_type, void* destination, const int* counts, const int* offsets,
                  Handle type, Handle comm) {
  return perform(__func__, [&](const Call& call) {
    all_to_all(call, {source, send_type, 0, send_counts, send_offsets},
               {destination, type, 0, counts, offsets}, comm);
  });
}

int MPI_Reduce(const void* source, void* destination, int count, Handle type, Handle op, int root,
               Handle comm) {
  return perform(__func__, [&](const Call& call) {
    Communicator& members = call.session.communicator(comm);
    Collective collective{.call = call.with_root(members, root)};
    const bool is_root = members.rank == root;
    collective.sent = {
        call.buffer(is_root && call.abi.is_in_place(source) ? destination : source, count, type)};
    if (is_root) {
      collective.received = from_first(members.size(), call.buffer(destination, count, type));
    }
    reduce(call, members, std::move(collective), op);
  });
}

int MPI_Allreduce(const void* source, void* destination, int count, Handle type, Handle op,
                  Handle comm) {
  return perform(__func__, [&](const Call& call) {
    reduce_for_each(call, source, destination, count, type, op, comm,
                    [](const Communicator& members) { return members.size(); });
  });
}

int MPI_Scan(const void* source, void* destination, int count, Handle type, Handle op,
             Handle comm) {
  return perform(__func__, [&](const Call& call) {
    reduce_for_each(call, source, destination, count, type, op, comm,
                    [](const Communicator& members) { return members.rank + 1; });
  });
}

int MPI_Exscan(const void* source, void* destination, int count, Handle type, Handle op,
               Handle comm) {
  return perform(__func__, [&](const Call& call) {
    reduce_for_each(call, source, destination, count, type, op, comm,
                    [](const Communicator& members) { return members.rank; });
  });
}

int MPI_Reduce_scatter(const void* source, void* destination, const int* counts, Handle type,
                       Handle op, Handle comm) {
  return perform(__func__, [&](const Call& call) {
    reduce_scatter(call, {source, type, 0, counts}, destination, op, comm);
  });
}

int MPI_Reduce_scatter_block(const void* source, void* destination, int count, Handle type,
                             Handle op, Handle comm) {
  return perform(__func__, [&](const Call& call) {
    reduce_scatter(call, {source, type, count}, destination, op, comm);
  });
}

// NOLINTEND(readability-identifier-naming)

using Functions = std::unordered_map<std::string_view, Function>;

/// Never destroyed, since exit handlers call MPI.
constinit const Functions* modelled = nullptr;

Function choose_function(const char* name) {
  const auto found = modelled->find(name);
  if (found == modelled->end()) {
    end_job(EXIT_FAILURE,
            fmt::format("this program calls {}, {}; use only the MPI calls that the manual's "
                        "seeds.md lists, or run it under mpirun with no seed",
                        name, unmodelled_call));
  }
  return found->second;
}

}  // namespace

void divert_calls(const Launcher& given) {
  void* divert = dlsym(RTLD_DEFAULT, "belfry_divert_mpi");
  if (divert == nullptr) return;
  process_launcher = given;
#define BELFRY_MODELLED(name) {#name, reinterpret_cast<Function>(name)}
  modelled = new Functions{BELFRY_MODELLED(MPI_Abort),
                           BELFRY_MODELLED(MPI_Allgather),
                           BELFRY_MODELLED(MPI_Allgatherv),
                           BELFRY_MODELLED(MPI_Allreduce),
                           BELFRY_MODELLED(MPI_Alltoall),
                           BELFRY_MODELLED(MPI_Alltoallv),
                           BELFRY_MODELLED(MPI_Barrier),
                           BELFRY_MODELLED(MPI_Bcast),
                           BELFRY_MODELLED(MPI_Comm_dup),
                           BELFRY_MODELLED(MPI_Comm_free),
                           BELFRY_MODELLED(MPI_Comm_rank),
                           BELFRY_MODELLED(MPI_Comm_size),
                           BELFRY_MODELLED(MPI_Comm_split),
                           BELFRY_MODELLED(MPI_Comm_split_type),
                           BELFRY_MODELLED(MPI_Exscan),
                           BELFRY_MODELLED(MPI_Finalize),
                           BELFRY_MODELLED(MPI_Finalized),
                           BELFRY_MODELLED(MPI_Gather),
                           BELFRY_MODELLED(MPI_Gatherv),
                           BELFRY_MODELLED(MPI_Get_count),
                           BELFRY_MODELLED(MPI_Get_processor_name),
                           BELFRY_MODELLED(MPI_Init),
                           BELFRY_MODELLED(MPI_Init_thread),
                           BELFRY_MODELLED(MPI_Initialized),
                           BELFRY_MODELLED(MPI_Is_thread_main),
                           BELFRY_MODELLED(MPI_Probe),
                           BELFRY_MODELLED(MPI_Query_thread),
                           BELFRY_MODELLED(MPI_Recv),
                           BELFRY_MODELLED(MPI_Reduce),
                           BELFRY_MODELLED(MPI_Reduce_scatter),
                           BELFRY_MODELLED(MPI_Reduce_scatter_block),
                           BELFRY_MODELLED(MPI_Scan),
                           BELFRY_MODELLED(MPI_Scatter),
                           BELFRY_MODELLED(MPI_Scatterv),
                           BELFRY_MODELLED(MPI_Send),
                           BELFRY_MODELLED(MPI_Sendrecv),
                           BELFRY_MODELLED(MPI_Sendrecv_replace),
                           BELFRY_MODELLED(MPI_Ssend),
                           BELFRY_MODELLED(MPI_Type_size),
                           BELFRY_MODELLED(MPI_Wtick),
                           BELFRY_MODELLED(MPI_Wtime),
                           // The program's own MPI answers these without having been started.
                           {"MPI_Get_library_version", nullptr},
                           {"MPI_Get_version", nullptr}};
#undef BELFRY_MODELLED
  reinterpret_cast<decltype(&belfry_divert_mpi)>(divert)(choose_function);
}

bool calls_are_diverted() { return modelled != nullptr; }

}  // namespace belfry::sim::mpi

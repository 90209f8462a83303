// The sends, receives and collectives that several of MPI's functions share.
#pragma once

#include <optional>
#include <vector>

#include "sim/mpi/call.hpp"

namespace belfry::sim::mpi {

std::vector<Collective::Receipt> from_first(int ranks, const Buffer& into = {});
void split(const Call& call, Handle parent, int colour, int key, void* result);
std::optional<Rank::Send> start_send(const Call& call, const Buffer& from, int to, int tag,
                                     Handle handle);
/// With no buffer it only probes.
void receive(const Call& call, const std::optional<Buffer>& into, int source, int tag,
             Handle handle, void* status);
void finish_send(const Call& call, const std::optional<Rank::Send>& send, bool synchronous = false);
/// With no root, every member gathers.
void gather(const Call& call, const void* source, int count, Handle type, const Array& destination,
            std::optional<int> root, Handle handle);
void scatter(const Call& call, const Array& source, void* destination, int count, Handle type,
             int root, Handle handle);
void all_to_all(const Call& call, const Array& source, const Array& destination, Handle handle);
/// Completes `collective`, whose call is named and whose buffers are set, and runs it.
void reduce(const Call& call, Communicator& members, Collective collective, Handle op);
/// Each member gets the result of the first `contributors(communicator)` ranks.
void reduce_for_each(const Call& call, const void* source, void* destination, int count,
                     Handle type, Handle op, Handle handle,
                     int (*contributors)(const Communicator&));
void reduce_scatter(const Call& call, Array source, void* destination, Handle op, Handle handle);

}  // namespace belfry::sim::mpi

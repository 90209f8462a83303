#include "sim/mpi/exchanges.hpp"

#include <algorithm>
#include <cstring>
#include <tuple>

namespace belfry::sim::mpi {
namespace {

std::vector<Collective::Receipt> from_each(const std::vector<Buffer>& parts) {
  std::vector<Collective::Receipt> receipts;
  receipts.reserve(parts.size());
  for (const Buffer& part : parts) receipts.push_back({static_cast<int>(receipts.size()), part});
  return receipts;
}

}  // namespace

std::vector<Collective::Receipt> from_first(int ranks, const Buffer& into) {
  return from_each(std::vector<Buffer>(ranks, into));
}

void split(const Call& call, Handle parent, int colour, int key, void* result) {
  if (colour < 0 && colour != Abi::undefined) throw Error(fmt::format("the colour is {}", colour));
  struct Wish {
    int colour;
    int key;
    int rank;
  };
  Communicator& members = call.session.communicator(parent);
  Communicator made{members.next_context(), {}, 0};
  const Wish own{colour, key, members.rank};
  const std::vector<std::byte> bytes =
      call.rank.allgather(members, call.name, std::as_bytes(std::span(&own, 1)));
  std::vector<Wish> wishes(members.size());
  std::memcpy(wishes.data(), bytes.data(), bytes.size());
  std::ranges::sort(wishes, {}, [](const Wish& wish) { return std::tie(wish.key, wish.rank); });
  for (const Wish& wish : wishes) {
    if (wish.rank == own.rank) made.rank = made.size();
    if (wish.colour == colour) made.processes.push_back(members.processes[wish.rank]);
  }
  call.abi.write_handle(result, colour == Abi::undefined ? call.abi.null_communicator()
                                                         : call.session.add(std::move(made)));
}

std::optional<Rank::Send> start_send(const Call& call, const Buffer& from, int to, int tag,
                                     Handle handle) {
  const Communicator& members = call.session.communicator(handle);
  if (to == call.abi.null_process()) return std::nullopt;
  return call.rank.start_send(call.name, members, from, Call::member(members, to), Call::tag(tag));
}

void receive(const Call& call, const std::optional<Buffer>& into, int source, int tag,
             Handle handle, void* status) {
  const Communicator& members = call.session.communicator(handle);
  Status result{source, Abi::any_tag, 0};
  if (source != call.abi.null_process()) {
    const Wanted wanted = call.wanted(members, source, tag);
    result = into ? call.rank.receive(call.name, members, *into, wanted)
                  : call.rank.probe(call.name, members, wanted);
  }
  call.abi.write_status(status, result);
}

void finish_send(const Call& call, const std::optional<Rank::Send>& send, bool synchronous) {
  if (send) call.rank.finish_send(*send, synchronous);
}

void gather(const Call& call, const void* source, int count, Handle type, const Array& destination,
            std::optional<int> root, Handle handle) {
  Communicator& members = call.session.communicator(handle);
  Collective collective{.call = root ? call.with_root(members, *root) : call.name,
                        .has_several_readers = !root && members.size() > 2};
  if (root.value_or(members.rank) == members.rank) {
    collective.received = from_each(call.parts(destination, members));
  }
  if (call.abi.is_in_place(source) && !collective.received.empty()) {
    const auto own = collective.received.begin() + members.rank;
    if (!root) collective.sent = {own->into};
    collective.received.erase(own);
  } else {
    collective.sent = {call.buffer(source, count, type)};
  }
  call.rank.run(members, collective);
}

void scatter(const Call& call, const Array& source, void* destination, int count, Handle type,
             int root, Handle handle) {
  Communicator& members = call.session.communicator(handle);
  Collective collective{.call = call.with_root(members, root),
                        .has_several_readers = members.size() > 2};
  if (members.rank == root) collective.sent = call.parts(source, members);
  if (members.rank != root || !call.abi.is_in_place(destination)) {
    collective.received = {{root, call.buffer(destination, count, type)}};
  }
  call.rank.run(members, collective);
}

void all_to_all(const Call& call, const Array& source, const Array& destination, Handle handle) {
  Communicator& members = call.session.communicator(handle);
  call.rank.run(members, {.call = call.name,
                          .sent = call.parts(
                              call.abi.is_in_place(source.data) ? destination : source, members),
                          .has_several_readers = members.size() > 2,
                          .received = from_each(call.parts(destination, members))});
}

void reduce(const Call& call, Communicator& members, Collective collective, Handle op) {
  const Datatype& type = collective.sent.front().signature.type();
  collective.op = &call.abi.op(op);
  if (!type.combine(collective.op->kind, nullptr, nullptr, 0)) {
    throw Error(fmt::format("{} does not apply to {}", collective.op->name, type.name));
  }
  std::uint64_t count = 0;
  for (const Buffer& part : collective.sent) count += part.signature.count();
  collective.call += fmt::format(" ({} by {})", Signature(count, type).text(), collective.op->name);
  call.rank.run(members, collective);
}

void reduce_for_each(const Call& call, const void* source, void* destination, int count,
                     Handle type, Handle op, Handle handle,
                     int (*contributors)(const Communicator&)) {
  Communicator& members = call.session.communicator(handle);
  Collective collective{
      .call = call.name,
      .sent = {call.buffer(call.abi.is_in_place(source) ? destination : source, count, type)},
      .has_several_readers = members.size() > 2};
  if (const int ranks = contributors(members); ranks != 0) {
    collective.received = from_first(ranks, call.buffer(destination, count, type));
  }
  reduce(call, members, std::move(collective), op);
}

void reduce_scatter(const Call& call, Array source, void* destination, Handle op, Handle handle) {
  Communicator& members = call.session.communicator(handle);
  if (call.abi.is_in_place(source.data)) source.data = destination;
  Collective collective{.call = call.name,
                        .sent = call.parts(source, members),
                        .has_several_readers = members.size() > 2};
  const auto count = static_cast<int>(collective.sent[members.rank].signature.count());
  collective.received = from_first(members.size(), call.buffer(destination, count, source.type));
  reduce(call, members, std::move(collective), op);
}

}  // namespace belfry::sim::mpi

#include "sim/mpi/rank.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "sim/check/mpi_step.hpp"
#include "sim/check/record/reporter.hpp"

namespace belfry::sim::mpi {
namespace {

using check::MpiStep;
using Ticket = Board::Ticket;

/// A step about a posting must be told while the posting's slot cannot be used again.
void tell(MpiStep step, Ticket posting = {}, std::string_view text = {}) {
  hal::tell_checker([&](hal::CheckerHooks& checker) {
    static_cast<check::Reporter&>(checker).note_mpi(step, posting.number(), text);
  });
}

/// Has the schedule wake the tasks that poll the board.
void announce_change() { hal::pause_host(0); }

std::string receive_text(const char* name, const Communicator& communicator, const Wanted& wanted) {
  return fmt::format(
      "{} from {} with {}", name,
      wanted.source ? fmt::format("PE {}", communicator.processes.at(*wanted.source)) : "any PE",
      wanted.tag ? fmt::format("tag {}", *wanted.tag) : "any tag");
}

/// Keeps the ranks' choices apart from those of the schedule and the NICs.
constexpr std::uint64_t first_stream = std::uint64_t{1} << 48;

}  // namespace

Rank::Rank(const Seat& seat)
    : seat_(seat),
      board_(*seat.board),
      outbox_(board_, seat.process),
      random_(seat.seed, first_stream + seat.process) {}

template <class Ready>
void Rank::await(const std::string& call, bool follows, Ready ready) {
  CallText& shown = board_.processes.at(seat_.process).waits_in;
  for (std::uint32_t attempt = 0;; attempt = std::max(attempt, attempt + 1)) {
    {
      const Board::Guard guard(board_);
      if (ready()) {
        shown = {};
        if (attempt != 0) tell(MpiStep::resume);
        return;
      }
      shown = CallText(call);
    }
    if (attempt == 0) tell(follows ? MpiStep::await_member : MpiStep::await_message, {}, call);
    hal::pause_host(attempt);
  }
}

bool Rank::returns_early() {
  constexpr unsigned odds_of_waiting = 8;
  return seat_.seed % 2 == 0 && outbox_.has_room() && !random_.one_in(odds_of_waiting);
}

void Rank::disagree(const char* summary, Ticket other, const std::string& others_act,
                    const std::string& own_act, const char* remedy) const {
  tell(MpiStep::mismatch, other,
       fmt::format("{}\n{}\n{}\n{}", summary, others_act, own_act, remedy));
  throw Mismatch(fmt::format("{}: PE {} {}, and PE {} {}; {}", summary, other.process, others_act,
                             seat_.process, own_act, remedy));
}

Rank::Send Rank::start_send(const char* name, const Communicator& communicator, const Buffer& from,
                            int to, int tag) {
  std::string call =
      fmt::format("{} to PE {} with tag {}", name, communicator.processes.at(to), tag);
  from.note_read();
  Ticket ticket{};
  {
    const Board::Guard guard(board_);
    ticket =
        outbox_.post({Envelope::Kind::message, communicator.context, static_cast<unsigned>(to)},
                     call, /*readers=*/1, std::span(&from, 1));
    board_[ticket].tag = tag;
    tell(MpiStep::post, ticket);
  }
  announce_change();
  return {ticket, std::move(call)};
}

void Rank::finish_send(const Send& send, bool synchronous) {
  Posting& posting = board_[send.ticket];
  std::optional<bool> early;
  const char* reason = synchronous ? "" : ", which may block until the message is received";
  await(send.call + reason, /*follows=*/false, [&] {
    if (!early) early = !synchronous && returns_early();
    if (!*early && posting.readers != 0) return false;
    if (synchronous) tell(MpiStep::take, send.ticket);
    posting.has_returned = true;
    return true;
  });
}

template <class Use>
Status Rank::await_message(const std::string& call, const Communicator& communicator,
                           const Wanted& wanted, Use use) {
  const Envelope envelope{Envelope::Kind::message, communicator.context,
                          static_cast<unsigned>(communicator.rank)};
  const int first = wanted.source.value_or(0);
  const int last = wanted.source.value_or(communicator.size() - 1);
  Status status{};
  await(call, /*follows=*/false, [&] {
    unsigned candidates = 0;
    Ticket chosen{};
    for (int source = first; source <= last; ++source) {
      const auto ticket = board_.find(communicator.processes[source], envelope, wanted.tag);
      if (!ticket || !random_.one_in(++candidates)) continue;
      chosen = *ticket;
      status.source = source;
    }
    if (candidates == 0) return false;
    const PostedPart part(board_[chosen], 0);
    status.tag = board_[chosen].tag;
    status.bytes = part.data().size();
    use(chosen, part);
    return true;
  });
  return status;
}

Status Rank::receive(const char* name, const Communicator& communicator, const Buffer& into,
                     const Wanted& wanted) {
  const std::string call = receive_text(name, communicator, wanted);
  const Status status =
      await_message(call, communicator, wanted, [&](Ticket ticket, const PostedPart& part) {
        Posting& posting = board_[ticket];
        const Signature& sent = part.signature();
        if (sent.bytes() > into.signature.bytes() || !sent.has_type_like(into.signature)) {
          disagree("a message does not fit its receive", ticket,
                   fmt::format("sends {} in {}", sent.text(), posting.call.view()),
                   fmt::format("has room for {} in {}", into.signature.text(), call),
                   "receive the type that is sent, and at least as many elements");
        }
        tell(MpiStep::take, ticket);
        tell(MpiStep::post, ticket);  // For a synchronous send to take.
        const Buffer filled{into.data, sent};
        filled.note_write();
        filled.land_withheld_writes();
        std::ranges::copy(part.data(), into.data);
        posting.readers = 0;
      });
  announce_change();
  return status;
}

Status Rank::probe(const char* name, const Communicator& communicator, const Wanted& wanted) {
  return await_message(
      receive_text(name, communicator, wanted), communicator, wanted,
      [](Ticket ticket, const PostedPart& /*part*/) { tell(MpiStep::take, ticket); });
}

// A posting stays until every member has left the call, so the later of any two sees the earlier.
Ticket Rank::enter(const Communicator& communicator, const Envelope& envelope,
                   const Collective& collective) {
  const Board::Guard guard(board_);
  int readers = communicator.size();
  for (const int process : communicator.processes) {
    const std::optional<Ticket> other = board_.find(process, envelope);
    if (!other) continue;
    const Posting& posting = board_[*other];
    if (posting.call.view() != collective.call) {
      disagree("PEs disagree about a collective call of MPI", *other,
               fmt::format("calls {}", posting.call.view()), "calls " + collective.call,
               "make the same collective calls on every member of the communicator, in the same "
               "order and with the same arguments");
    }
    if (posting.has_returned) --readers;
  }
  const Ticket own = outbox_.post(envelope, collective.call, readers, collective.sent);
  tell(MpiStep::post, own);
  return own;
}

Ticket Rank::await_member(const std::string& call, int process, const Envelope& envelope,
                          const char* reason) {
  std::optional<Ticket> ticket;
  await(fmt::format("{} for PE {}{}", call, process, reason), /*follows=*/true,
        [&] { return (ticket = board_.find(process, envelope)).has_value(); });
  return ticket.value();
}

void Rank::take(Ticket from, int rank, const Collective& collective,
                const Collective::Receipt& receipt) {
  const PostedPart part(board_[from], rank);
  const Signature& sent = part.signature();
  const auto& [into, expected] = receipt.into;
  if (sent.bytes() != expected.bytes() || !sent.has_type_like(expected)) {
    disagree("PEs disagree about the data of a collective call of MPI", from,
             fmt::format("sends {} in {}", sent.text(), collective.call),
             fmt::format("expects {} from it", expected.text()),
             "give the same count and type on both sides");
  }
  if (collective.is_barrier || sent.bytes() != 0) tell(MpiStep::take, from);
  receipt.into.land_withheld_writes();
  if (collective.op == nullptr || &receipt == collective.received.data()) {
    std::ranges::copy(part.data(), into);
  } else {
    expected.type().combine(collective.op->kind, into, part.data().data(), expected.count());
  }
}

void Rank::run(Communicator& communicator, const Collective& collective) {
  if (std::atomic_ref(communicator.is_in_collective).exchange(true)) {
    throw Error(
        "another thread is in a collective call on the same communicator; give each thread a "
        "communicator from MPI_Comm_dup");
  }
  const Envelope envelope{Envelope::Kind::collective, communicator.context,
                          communicator.collectives++};
  const auto note_reads = [&] {
    if (collective.has_programs_buffers) std::ranges::for_each(collective.sent, &Buffer::note_read);
  };
  const auto note_writes = [&] {
    if (!collective.has_programs_buffers) return;
    for (const Collective::Receipt& receipt : collective.received) {
      receipt.into.note_write();
      if (collective.op != nullptr) break;  // They all have one buffer.
    }
  };
  note_reads();
  // MPI may use the destination as scratch space while it waits for the rest of the data.
  if (collective.op != nullptr || collective.received.size() > 1) note_writes();
  const Ticket own = enter(communicator, envelope, collective);
  announce_change();
  // One reader may return while the source is still being sent to the next.
  if (collective.has_several_readers) note_reads();

  for (const Collective::Receipt& receipt : collective.received) {
    take(await_member(collective.call, communicator.processes.at(receipt.from), envelope),
         communicator.rank, collective, receipt);
  }
  note_writes();
  bool early = false;
  {
    const Board::Guard guard(board_);
    early = returns_early();
  }
  for (int rank = 0; !early && rank < communicator.size(); ++rank) {
    await_member(collective.call, communicator.processes[rank], envelope,
                 ", since any collective call may wait for all its members");
  }
  const Board::Guard guard(board_);
  for (const int process : communicator.processes) {
    if (const std::optional<Ticket> ticket = board_.find(process, envelope)) {
      --board_[*ticket].readers;
    }
  }
  board_[own].has_returned = true;
  std::atomic_ref(communicator.is_in_collective) = false;
}

std::vector<std::byte> Rank::allgather(Communicator& communicator, std::string call,
                                       std::span<const std::byte> mine) {
  const Signature each(mine.size(), datatypes().front());
  std::vector<std::byte> all(mine.size() * communicator.size());
  Collective collective{.call = std::move(call),
                        .sent = {{const_cast<std::byte*>(mine.data()), each}},
                        .has_programs_buffers = false};
  for (int rank = 0; rank < communicator.size(); ++rank) {
    collective.received.push_back({rank, {&all[rank * mine.size()], each}});
  }
  run(communicator, collective);
  return all;
}

Communicator Rank::meet(std::uint64_t id, int rank, int size) {
  const std::string call = fmt::format("init by a unique ID as rank {} of {}", rank, size);
  const auto find_guest = [&](int guest, std::optional<int> guests) -> std::optional<Ticket> {
    const Envelope envelope{Envelope::Kind::invitation, id, static_cast<unsigned>(guest)};
    for (int process = 0; process < seat_.processes; ++process) {
      if (const auto ticket = board_.find(process, envelope, guests)) return ticket;
    }
    return std::nullopt;
  };
  Ticket own{};
  {
    const Board::Guard guard(board_);
    for (int guest = 0; guest < seat_.processes; ++guest) {
      const std::optional<Ticket> other = find_guest(guest, {});
      if (!other || (guest != rank && board_[*other].tag == size)) continue;
      disagree("PEs disagree about the job of a unique ID", *other,
               fmt::format("calls {}", board_[*other].call.view()), "calls " + call,
               "give each PE a rank of its own, and all the same size");
    }
    own = outbox_.post({Envelope::Kind::invitation, id, static_cast<unsigned>(rank)}, call,
                       /*readers=*/1, {});
    board_[own].tag = size;
    tell(MpiStep::post, own);
  }
  announce_change();
  Communicator met{id, {}, rank};
  for (int guest = 0; guest < size; ++guest) {
    await(fmt::format("{}, for rank {}", call, guest), /*follows=*/true, [&] {
      const std::optional<Ticket> ticket = find_guest(guest, size);
      if (ticket) met.processes.push_back(ticket->process);
      return ticket.has_value();
    });
  }
  // The invitation may go once every guest has found it.
  const std::byte nothing{};
  allgather(met, "init by a unique ID", std::span(&nothing, 1));
  const Board::Guard guard(board_);
  board_[own].readers = 0;
  board_[own].has_returned = true;
  return met;
}

}  // namespace belfry::sim::mpi

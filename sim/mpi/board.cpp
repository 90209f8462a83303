#include "sim/mpi/board.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace belfry::sim::mpi {
namespace {

struct PartHeader {
  Signature signature;
  std::uint64_t offset;
};

}  // namespace

Board::Guard::Guard(Board& board) : board_(&board) {
  for (std::uint32_t attempt = 0; board.locked.test_and_set(std::memory_order_acquire);) {
    hal::free_running().pause(attempt++);
  }
}

std::optional<Board::Ticket> Board::find(int process, const Envelope& envelope,
                                         std::optional<int> tag) const {
  const Process& owner = processes.at(process);
  std::optional<Ticket> oldest;
  for (std::uint64_t left = owner.used; left != 0; left &= left - 1) {
    const int slot = std::countr_zero(left);
    const Posting& posting = owner.postings.at(slot);
    if (posting.readers == 0 || posting.envelope != envelope || (tag && posting.tag != *tag))
      continue;
    if (!oldest || posting.serial < owner.postings.at(oldest->slot).serial) {
      oldest = {process, slot};
    }
  }
  return oldest;
}

std::string Board::describe_waits(int process_count) const {
  constexpr int most_named = 8;
  std::string text;
  int named = 0;
  for (int process = 0; process < std::min(process_count, most_processes); ++process) {
    const std::string_view call = processes.at(process).waits_in.view();
    if (!call.empty() && ++named <= most_named) {
      text += fmt::format("; PE {} waits in {}", process, call);
    }
  }
  return text;
}

void Outbox::free_finished() {
  Board::Process& own = board_->processes.at(process_);
  for (std::uint64_t left = own.used; left != 0; left &= left - 1) {
    const int slot = std::countr_zero(left);
    const Posting& posting = own.postings.at(slot);
    if (posting.readers != 0 || !posting.has_returned) continue;
    own.used &= ~(std::uint64_t{1} << slot);
    overflows_.erase(slot);
  }
}

bool Outbox::has_room() const {
  return std::popcount(board_->processes.at(process_).used) <= Board::slots / 2;
}

Board::Ticket Outbox::post(const Envelope& envelope, std::string_view call, int readers,
                           std::span<const Buffer> parts) {
  free_finished();
  std::uint64_t& used = board_->processes.at(process_).used;
  const Board::Ticket ticket{process_, std::countr_one(used)};
  if (ticket.slot == Board::slots) {
    throw Error(fmt::format("a seed lets only {} threads of a PE be in MPI at once; use fewer",
                            Board::slots / 2));
  }
  std::uint64_t offset = parts.size() * sizeof(PartHeader);
  std::uint64_t bytes = offset;
  for (const Buffer& part : parts) bytes += part.signature.bytes();

  Posting& posting = (*board_)[ticket];
  posting.envelope = envelope;
  posting.call = CallText(call);
  posting.tag = 0;
  posting.readers = readers;
  posting.has_returned = false;
  posting.serial = ++posted_;
  posting.parts = static_cast<std::uint32_t>(parts.size());
  posting.bytes = bytes;
  std::byte* payload = posting.payload.data();
  if (bytes > posting.payload.size()) {
    const hal::Mapping& overflow = overflows_[ticket.slot] =
        hal::Mapping::create(bytes, /*shared=*/true);
    posting.overflow = overflow.name();
    payload = overflow.data();
  }
  for (std::size_t index = 0; index < parts.size(); ++index) {
    const auto& [data, signature] = parts[index];
    const PartHeader header{signature, offset};
    std::memcpy(payload + index * sizeof header, &header, sizeof header);
    parts[index].land_withheld_writes();
    std::copy_n(data, signature.bytes(), payload + offset);
    offset += signature.bytes();
  }
  used |= std::uint64_t{1} << ticket.slot;
  return ticket;
}

PostedPart::PostedPart(const Posting& posting, int reader) {
  if (posting.parts == 0) return;
  const std::byte* payload = posting.payload.data();
  if (posting.bytes > posting.payload.size()) {
    overflow_ = hal::Mapping::attach(posting.overflow, 0, posting.bytes);
    payload = overflow_.data();
  }
  PartHeader header{};
  std::memcpy(&header, payload + (posting.parts == 1 ? 0 : reader) * sizeof header, sizeof header);
  signature_ = header.signature;
  data_ = {payload + header.offset, signature_.bytes()};
}

}  // namespace belfry::sim::mpi

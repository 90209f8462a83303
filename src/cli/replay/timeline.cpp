#include "src/cli/replay/timeline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <ostream>

#include <nlohmann/json.hpp>

#include "hal/nic/soft/decoder.hpp"

namespace belfry::cli {
namespace {

using nlohmann::json;
using sim::trace::Field;
using sim::trace::Kind;
using sim::trace::Record;

/// Steps take no time in the model. Each is drawn this long, and after the one before it.
constexpr std::uint64_t slice_nanoseconds = 100;

double microseconds(std::uint64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1000; }

std::string hex(std::uint64_t value) { return fmt::format("{:#x}", value); }

const char* name_of(hal::Verb verb) {
  constexpr std::array names{"nop", "dump", "write", "read", "atomic", "send", "UMR", "wait"};
  return names.at(static_cast<std::size_t>(verb));
}

}  // namespace

Timeline::Timeline(std::ostream& out) : out_(&out) { out << opening; }

void Timeline::finish() { *out_ << "\n]}\n"; }

void Timeline::add(const Record& record) {
  if (!origin_) origin_ = record.nanoseconds;
  nanoseconds_ =
      std::max(nanoseconds_, record.nanoseconds - std::min(*origin_, record.nanoseconds));
  switch (record.kind) {
    case Kind::queues_created:
      transports_[{record.pe, record[Field::qpn]}] =
          record[Field::dc] != 0 ? hal::QueueType::dci : hal::QueueType::rc;
      break;
    case Kind::port:
      ports_[record.pe] = fmt::format("LID {} (mlx5_{} of process {})", record.pe + 1,
                                      record[Field::device], record[Field::process]);
      break;
    case Kind::queue_started:
      transports_[{record.pe, record[Field::qpn]}] =
          static_cast<hal::QueueType>(record[Field::transport]);
      queues_.erase({record.pe, record[Field::qpn]});
      break;
    case Kind::doorbell: {
      const Track track{record.pe, record[Field::qpn]};
      const auto limit = static_cast<std::uint16_t>(record[Field::record]);
      queues_[track].doorbells.push_back(
          {limit, slice(track, "doorbell", {{"WQEBBs posted", limit}})});
      break;
    }
    case Kind::wqe: add_wqe(record); break;
    case Kind::packet: add_packet(record); break;
    case Kind::completion: add_completion(record); break;
    case Kind::halt:
      slice({record.pe, record[Field::qpn]}, "halted", {{"mistake", record.text()}});
      break;
    case Kind::fault: slice({record.pe, 0}, "fault", {{"fault", record.text()}}); break;
    default: break;
  }
}

void Timeline::add_wqe(const Record& record) {
  const Track track{record.pe, record[Field::qpn]};
  Queue& queue = queues_[track];
  const auto index = static_cast<std::uint16_t>(record[Field::wqebb]);
  while (queue.doorbells.size() > 1 &&
         static_cast<std::uint16_t>(queue.doorbells.front().limit - index - 1) >=
             hal::mlx5::max_depth) {
    queue.doorbells.pop_front();
  }
  queue.posted[record[Field::wqebb]] = queue.doorbells.front().time;

  const hal::QueueType transport = std::prev(transports_.upper_bound(track))->second;
  hal::Wqe wqe;
  const auto defect =
      hal::decode(record.data, transport, wqe,
                  ports_.empty() ? hal::max_wqe_segments : hal::max_rc_wqe_segments);
  slice(track, fmt::format("fetch {}", defect ? "invalid WQE" : name_of(wqe.verb)),
        {{"WQEBB", index}, {"WQE", defect ? defect->reason : hal::describe(wqe)}});
}

void Timeline::add_packet(const Record& record) {
  const Track from{record.pe, record[Field::qpn]};
  const char* verb = name_of(static_cast<hal::Verb>(record[Field::verb]));
  const json details{{"QP", hex(from.second)},
                     {"WQEBB", record[Field::wqebb] & 0xffff},
                     {"bytes", record[Field::bytes]},
                     {"address", hex(record[Field::address])}};
  if (record[Field::refusal] != 0) {
    slice(from, fmt::format("{} refused", verb), details);
    return;
  }
  const Track to{record[Field::peer] - 1, 0};
  const double delivered =
      slice(to,
            ports_.empty() ? fmt::format("{} from PE {}", verb, record.pe)
                           : fmt::format("{} from LID {}", verb, record.pe + 1),
            details);
  const auto arrow = [&](const char* phase, double time) {
    return json{{"ph", phase},  {"bp", "e"},     {"cat", "wqe"},
                {"name", verb}, {"id", arrows_}, {"ts", time}};
  };
  ++arrows_;
  event(from, arrow("s", queues_[from].posted[record[Field::wqebb]]));
  event(to, arrow("f", delivered));
}

void Timeline::add_completion(const Record& record) {
  const Track track{record.pe, record[Field::qpn]};
  queues_[track].posted.erase(record[Field::wqebb]);
  if (record.data.empty()) return;
  hal::mlx5::Cqe cqe{};
  std::memcpy(&cqe, record.data.data(), sizeof cqe);
  const auto kind =
      static_cast<hal::mlx5::CqeKind>(hal::bit_cast<hal::mlx5::CqeTail>(cqe.tail).kind_owner >> 4);
  const bool failed = kind != hal::mlx5::CqeKind::success;
  slice(track, failed ? "error CQE" : "CQE",
        {{"WQEBB", record[Field::wqebb] & 0xffff},
         {"result", hal::name(static_cast<hal::Syndrome>(failed ? cqe.syndrome : 0))}});
}

double Timeline::slice(const Track& track, std::string_view name, const json& details) {
  if (named_.insert(track).second) {
    const auto label = [&](const char* what, const std::string& text) {
      event(track, {{"ph", "M"}, {"name", what}, {"args", {{"name", text}}}});
    };
    const auto port = ports_.find(track.first);
    label("process_name", port != ports_.end() ? port->second : fmt::format("PE {}", track.first));
    label("thread_name", track.second == 0 ? "received" : "QP " + hex(track.second));
  }
  const double time = microseconds(nanoseconds_);
  nanoseconds_ += slice_nanoseconds;
  // A little short, so that rounding cannot make neighbours overlap.
  event(track, {{"ph", "X"},
                {"name", name},
                {"ts", time},
                {"dur", microseconds(slice_nanoseconds - 10)},
                {"args", details}});
  return time;
}

void Timeline::event(const Track& track, json fields) {
  // Perfetto takes 0 for the idle task, and needs thread numbers to be unique in the whole trace.
  constexpr int queue_bits = 17;
  fields["pid"] = track.first + 1;
  fields["tid"] = (track.first + 1) << queue_bits | track.second % (1 << queue_bits);
  *out_ << std::exchange(separator_, ",\n")
        << fields.dump(-1, ' ', false, json::error_handler_t::replace);
}

}  // namespace belfry::cli

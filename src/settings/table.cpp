#include "src/settings/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <climits>
#include <type_traits>
#include <utility>

#include <belfry/hal/base/error.hpp>

#include "hal/base/text.hpp"
#include "hal/nic/rdma/path.hpp"
#include "hal/nic/soft/fault_spec.hpp"

namespace belfry {
namespace {

using ExecutorOptions = hal::executor::Options;

template <class T>
auto& field(auto& settings, T Settings::* member) {
  return settings.*member;
}

template <class T>
auto& field(auto& settings, T ExecutorOptions::* member) {
  return settings.executor.*member;
}

/// `parse` gives an empty optional for text that is not accepted.
template <class T, class Owner>
SettingValue value_of(T Owner::* member, std::string placeholder, std::string accepted,
                      const auto& parse, const auto& show) {
  return {std::move(placeholder), std::move(accepted),
          [=](Settings& settings, std::string_view text) {
            const auto parsed = parse(text);
            if (parsed) field(settings, member) = static_cast<T>(*parsed);
            return parsed.has_value();
          },
          [=](const Settings& settings) -> std::string { return show(field(settings, member)); }};
}

template <class T>
struct Choice {
  std::string_view word;
  T value;
  std::string_view alias = word;
};

template <class T, class Owner>
SettingValue one_of(T Owner::* member,
                    const std::vector<Choice<std::type_identity_t<T>>>& choices) {
  std::string placeholder;
  std::string accepted;
  for (const Choice<T>& choice : choices) {
    if (!placeholder.empty()) {
      placeholder += '|';
      accepted += &choice == &choices.back() ? " or " : ", ";
    }
    placeholder += choice.word;
    accepted += choice.word;
  }
  const auto parse = [=](std::string_view text) -> std::optional<T> {
    for (const Choice<T>& choice : choices) {
      if (text == choice.word || text == choice.alias) return choice.value;
    }
    return std::nullopt;
  };
  const auto show = [=](T value) {
    const auto found = std::ranges::find(choices, value, &Choice<T>::value);
    return found != choices.end() ? std::string(found->word)
                                  : std::to_string(static_cast<int>(value));
  };
  return value_of(member, placeholder, accepted, parse, show);
}

struct Limits {
  std::uint64_t least;
  std::uint64_t most;
  bool power_of_two = false;

  [[nodiscard]] std::optional<std::uint64_t> admit(std::optional<std::uint64_t> value) const {
    if (!value || *value < least || *value > most) return std::nullopt;
    if (power_of_two && !std::has_single_bit(*value)) return std::nullopt;
    return value;
  }

  /// The least admitted value that is not below `value`, or else `typed`.
  [[nodiscard]] std::string raised(std::optional<std::uint64_t> value,
                                   std::string_view typed) const {
    if (!value || *value > most) return std::string(typed);
    const std::uint64_t enough = std::max(*value, least);
    return std::to_string(power_of_two ? std::bit_ceil(enough) : enough);
  }
};

SettingValue count(auto member, Limits limits) {
  SettingValue result = value_of(
      member, "N",
      fmt::format("{} from {} to {}", limits.power_of_two ? "a power of two" : "a whole number",
                  limits.least, limits.most),
      [=](std::string_view text) { return limits.admit(text::parse_count(text)); },
      [](auto value) { return std::to_string(value); });
  result.adapt = [=](std::string_view text) {
    return limits.raised(text::parse_count(text), text);
  };
  return result;
}

template <class T>
SettingValue count_or_auto(std::optional<T> Settings::* member, Limits limits) {
  const auto parse = [=](std::string_view text) -> std::optional<std::optional<T>> {
    if (text == "auto") return std::optional<T>();
    const auto value = limits.admit(text::parse_count(text));
    if (!value) return std::nullopt;
    return static_cast<T>(*value);
  };
  return value_of(
      member, "N", fmt::format("auto or a whole number from {} to {}", limits.least, limits.most),
      parse, [](std::optional<T> value) { return value ? std::to_string(*value) : "auto"; });
}

SettingValue device_names(std::string Settings::* member) {
  const auto parse = [](std::string_view text) -> std::optional<std::string> {
    if (!hal::rdma::parse_port_names(text)) return std::nullopt;
    return std::string(text == "auto" ? "" : text);
  };
  return value_of(member, "NAME", "auto, or names such as mlx5_0 or mlx5_0:1,mlx5_1:1", parse,
                  [](const std::string& names) { return names.empty() ? "auto" : names; });
}

SettingValue interface_names(std::string Settings::* member) {
  const auto parse = [](std::string_view text) -> std::optional<std::string> {
    if (text.find_first_not_of("^=,") == std::string_view::npos ||
        text.find_first_of(" /") != std::string_view::npos) {
      return std::nullopt;
    }
    return std::string(text == "auto" ? "" : text);
  };
  return value_of(
      member, "NAME",
      "auto, or prefixes such as eth,ib; =eth0 for a whole name; ^docker for all others", parse,
      [](const std::string& names) { return names.empty() ? "auto" : names; });
}

SettingValue size(auto member, Limits limits, std::string_view examples) {
  SettingValue result = value_of(
      member, "SIZE",
      fmt::format("a size from {} to {}, such as {}", text::show_size(limits.least),
                  text::show_size(limits.most), examples),
      [=](std::string_view text) { return limits.admit(text::parse_size(text)); }, text::show_size);
  result.adapt = [=](std::string_view text) {
    return limits.raised(parse_foreign_size(text), text);
  };
  return result;
}

SettingValue duration(auto member, std::chrono::days longest) {
  const auto parse = [=](std::string_view text) {
    const auto parsed = text::parse_duration(text);
    return parsed && *parsed <= longest ? parsed : std::nullopt;
  };
  return value_of(member, "SECONDS",
                  fmt::format("a time of up to {} days, such as 30, 1.5s or 2m, or 0 for never",
                              longest.count()),
                  parse, text::show_duration);
}

SettingValue on_or_off(auto member) {
  return value_of(member, "", "on or off (also yes, no, true, false, 1, 0)", text::parse_switch,
                  [](bool on) { return on ? "on" : "off"; });
}

SettingValue ring_memory() {
  SettingValue result = one_of(&Settings::ring_memory, {{"auto", RingMemory::automatic},
                                                        {"host", RingMemory::host},
                                                        {"gpu", RingMemory::gpu, "device"}});
  // rocSHMEM's variable is a switch.
  result.adapt = [](std::string_view text) {
    const std::optional<bool> on = text::parse_switch(text);
    return std::string(!on ? text : *on ? "auto" : "host");
  };
  return result;
}

SettingValue seed() {
  const auto parse = [](std::string_view text) -> std::optional<std::optional<std::uint64_t>> {
    if (text == "none") return std::optional<std::uint64_t>();
    const std::optional<std::uint64_t> value = text::parse_count(text);
    if (!value) return std::nullopt;
    return value;
  };
  return value_of(
      &Settings::seed, "S", fmt::format("none or a whole number up to {}", UINT64_MAX), parse,
      [](std::optional<std::uint64_t> value) { return value ? std::to_string(*value) : "none"; });
}

SettingValue text_or_none(std::string Settings::* member, std::string placeholder,
                          const auto& check) {
  const auto parse = [=](std::string_view text) {
    check(text);
    return std::optional(std::string(text == "none" ? "" : text));
  };
  return value_of(member, std::move(placeholder), "text, or none", parse,
                  [](const std::string& text) { return text.empty() ? "none" : text; });
}

SettingValue faults() {
  SettingValue result = text_or_none(&Settings::faults, "SPEC", [](std::string_view text) {
    hal::require_valid_faults(text, INT_MAX);
  });
  result.is_list = true;
  return result;
}

SettingValue file(std::string Settings::* member) {
  SettingValue result = text_or_none(member, "FILE", [](std::string_view) {});
  result.verbatim = true;
  return result;
}

std::vector<Setting> make_table() {
  constexpr std::uint64_t kib = 1024;
  constexpr std::uint64_t mib = kib * kib;
  std::vector<Setting> table;
  const auto add = [&](std::string_view group, std::initializer_list<Setting> settings) {
    for (const Setting& setting : settings) table.emplace_back(setting).group = group;
  };
  add("The job",
      {
          {"nic", "The NIC that carries remote operations",
           one_of(&Settings::nic, {{"auto", NicKind::automatic},
                                   {"sim", NicKind::sim},
                                   {"verbs", NicKind::verbs},
                                   {"mlx5", NicKind::mlx5}})},
          {"transport", "Reliable connected (RC) or dynamically connected (DC) queue pairs",
           one_of(&Settings::transport, {{"rc", Transport::rc}, {"dc", Transport::dc}})},
          {"pes-per-node",
           "How many PEs form a node; they reach each other by loads and stores (IPC); 0: "
           "automatic",
           count(&Settings::pes_per_node, {0, most_pes_per_node})},
          {"timeout", "End the job with status 124 after this long",
           duration(&Settings::timeout, std::chrono::days{365})},
          {"join-timeout",
           "How long PEs wait to connect, unless belfry run started them",
           duration(&Settings::join_timeout, std::chrono::days{365}),
           {"ROCSHMEM_BOOTSTRAP_TIMEOUT"}},
          {"bootstrap-interface",
           "The network interfaces by which PEs on several hosts meet",
           interface_names(&Settings::bootstrap_interface),
           {"ROCSHMEM_BOOTSTRAP_SOCKET_IFNAME", "NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME"}},
          {"stats", "Print counts of operations, WQEs, doorbells and bytes at the end",
           on_or_off(&Settings::stats)},
      });
  add("Memory, queues and teams",
      {
          {"heap-size",
           "The most that each PE's symmetric heap may grow to",
           size(&Settings::heap_size, {mib, mib * mib}, "512M or 1.5GiB"),
           {"SHMEM_SYMMETRIC_SIZE", "SMA_SYMMETRIC_SIZE", "ROCSHMEM_HEAP_SIZE"}},
          {"heap-memory", "Where the symmetric heap lives",
           one_of(&Settings::heap_memory, {{"auto", HeapMemory::automatic},
                                           {"host", HeapMemory::host},
                                           {"gpu", HeapMemory::gpu, "device"}})},
          {"ring-memory",
           "Where kernels' rings, doorbell records and completion queues live",
           ring_memory(),
           {"ROCSHMEM_USE_SQ_GPU_MEM"}},
          {"queue-depth",
           "Size of the default context's send queues, in 64-byte WQEBBs",
           count(&Settings::queue_depth, {2, 32768, true}),
           {"ROCSHMEM_GDA_SQ_SIZE", "ROCSHMEM_SQ_SIZE"}},
          {"queues-per-peer",
           "Send queues to each PE in the kernels' default context",
           count(&Settings::queues_per_peer, {1, most_queues_per_peer, true}),
           {"ROCSHMEM_GDA_NUM_QPS_PER_PE_DEFAULT_CTX"}},
          {"created-queues-per-peer",
           "Send queues to each PE in a shareable context that a kernel creates",
           count(&Settings::created_queues_per_peer, {1, most_queues_per_peer, true}),
           {"ROCSHMEM_GDA_NUM_QPS_PER_PE_USR_CTX"}},
          {"queue-order",
           "Declare that the fabric keeps each queue pair's writes in order, so fences need not "
           "wait",
           on_or_off(&Settings::queue_order)},
          {"merge-puts", "Let neighbouring lanes that put to neighbouring addresses share a WQE",
           on_or_off(&Settings::merge_puts)},
          {"contexts",
           "Most contexts that a PE's kernels can hold at once",
           count(&Settings::contexts, {0, 16384}),
           {"ROCSHMEM_MAX_NUM_CONTEXTS"}},
          {"host-contexts",
           "Most contexts that a PE's host threads can hold at once",
           count(&Settings::host_contexts, {0, 16384}),
           {"ROCSHMEM_MAX_NUM_HOST_CONTEXTS"}},
          {"owned-contexts", "Most contexts that a PE's waves and work-groups can own at once",
           count(&Settings::owned_contexts, {0, 16384})},
          {"context-queues", "Sets of queue pairs that created contexts share among them",
           count_or_auto(&Settings::context_queues, {1, 16384})},
          {"teams",
           "Most teams that a PE can be in, besides the predefined ones",
           count(&Settings::teams, {0, 4096}),
           {"ROCSHMEM_MAX_NUM_TEAMS"}},
      });
  add("RDMA cards",
      {
          {"device",
           "The RDMA devices, or ports, to choose among",
           device_names(&Settings::device),
           {"ROCSHMEM_USE_IB_HCA"}},
          {"gid-index", "The entry of the port's GID table to send from",
           count_or_auto(&Settings::gid_index, {0, 255})},
          {"partition-key", "The InfiniBand partition to use",
           count_or_auto(&Settings::partition_key, {1, 0xffff})},
          {"traffic-class",
           "The traffic class; on RoCE, the DSCP times 4",
           count(&Settings::traffic_class, {0, 255}),
           {"ROCSHMEM_GDA_TRAFFIC_CLASS"}},
          {"service-level", "The InfiniBand service level, or on RoCE the priority",
           count(&Settings::service_level, {0, 15})},
          {"ack-timeout", "Resend a packet after 4.096 us times 2^N",
           count_or_auto(&Settings::ack_timeout, {1, 31})},
          {"retry-count", "Resends of a packet before its peer counts as dead",
           count_or_auto(&Settings::retry_count, {0, 7})},
          {"relaxed-ordering",
           "Let a card write payloads to memory out of order",
           on_or_off(&Settings::relaxed_ordering),
           {"ROCSHMEM_GDA_PCIE_RELAXED_ORDERING"}},
          {"spread-paths",
           "On RoCE, spread queues over UDP source ports and a bond's ports",
           on_or_off(&Settings::spread_paths),
           {"ROCSHMEM_GDA_ALTERNATE_QP_PORTS"}},
          {"doorbell-relay", "A host thread rings the mlx5 NIC's doorbells for kernels",
           on_or_off(&Settings::doorbell_relay)},
      });
  add("The simulated NIC",
      {
          {"seed", "Fix the order of the whole run, on the simulated NIC", seed()},
          {"fault", "Faults for the simulated NIC, such as delay:50us,kill:pe=1:wqe=20", faults()},
          {"trace", "Record the simulated NIC's WQEs, payloads, doorbells and CQEs",
           file(&Settings::trace)},
          {"wire", "Print each doorbell, WQE and completion of the simulated NIC",
           on_or_off(&Settings::wire)},
          {"sim-link", "The link layer of the simulated NIC",
           one_of(&Settings::sim_link,
                  {{"infiniband", LinkLayer::infiniband, "ib"}, {"roce", LinkLayer::roce}})},
          {"sim-threads", "Host threads with which the simulated NIC serves a real GPU",
           count(&Settings::sim_threads, {1, 64})},
      });
  add("The CPU executor",
      {
          {"wave", "Lanes in a wave of the CPU executor; auto: 64, or 32 for CUDA",
           one_of(&ExecutorOptions::wave_size, {{"auto", 0}, {"32", 32}, {"64", 64}})},
          {"resident-blocks", "Blocks of a kernel that the CPU executor runs at once; 0: all",
           count(&ExecutorOptions::resident_blocks, {0, 1 << 30})},
          {"stack-size", "Stack for each lane of the CPU executor",
           size(&ExecutorOptions::stack_size, {16 * kib, 64 * mib}, "256K or 1MiB")},
          {"lockstep", "A spinning lane holds up its wave on the CPU executor",
           on_or_off(&ExecutorOptions::lockstep)},
          {"scatter-seed", "Shuffle waves and split active masks on the CPU executor; 0: do not",
           count(&ExecutorOptions::scatter_seed, {0, UINT64_MAX})},
      });
  return table;
}

}  // namespace

std::optional<std::uint64_t> parse_foreign_size(std::string_view text) {
  const std::size_t multiplier = std::min(text.find_first_of("kmgt"), text.size());
  return text::parse_size(text.substr(0, multiplier + 1));
}

std::string Setting::variable() const {
  std::string result(variable_prefix);
  for (const char c : name) {
    result += c == '-' ? '_' : c >= 'a' ? static_cast<char>(c - 'a' + 'A') : c;
  }
  return result;
}

void Setting::assign(Settings& settings, std::string_view typed, std::string_view source) const {
  try {
    if (value.read(settings, value.verbatim ? std::string(typed) : text::normalized(typed))) return;
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", source, error.what()));
  }
  throw Error(text::refusal(source, typed, value.accepted));
}

std::span<const Setting> settings_table() {
  // Never destroyed: exit handlers may still read settings.
  static const auto* const table = new std::vector<Setting>(make_table());
  return *table;
}

std::string name_of(NicKind nic) {
  Settings settings;
  settings.nic = nic;
  return std::ranges::find(settings_table(), "nic", &Setting::name)->value.show(settings);
}

}  // namespace belfry

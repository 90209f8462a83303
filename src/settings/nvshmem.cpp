#include "src/settings/nvshmem.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include <belfry/hal/base/error.hpp>

#include "hal/base/text.hpp"
#include "src/settings/table.hpp"

namespace belfry {
namespace {

/// Turns a variable's normalized text into the text of Belfry's setting. It gives an empty string
/// to leave the setting alone, and nothing if the text is not accepted.
using Translation = std::optional<std::string> (*)(const std::string& text);

struct NvshmemVariable {
  const char* name;
  std::string_view setting;
  /// Null: the text means the same to both libraries.
  Translation translate = nullptr;
  /// Completes the sentence "give ...". Null: as the setting says.
  const char* accepted = nullptr;
};

std::optional<std::string> chosen(
    std::string_view text, std::initializer_list<std::pair<std::string_view, const char*>> words) {
  for (const auto& [theirs, ours] : words) {
    if (text == theirs) return ours;
  }
  return std::nullopt;
}

/// Programs set it to the sum of their objects' sizes. They rely on NVSHMEM, which rounds it up to
/// 512 MiB and by default lets the heap grow beyond it.
std::optional<std::string> heap_size_for(const std::string& text) {
  constexpr std::uint64_t granule = std::uint64_t{512} << 20;
  const std::optional<std::uint64_t> bytes = parse_foreign_size(text);
  if (!bytes || *bytes > UINT64_MAX - granule) return std::nullopt;
  return std::to_string(std::max((*bytes / granule + 1) * granule, Settings{}.heap_size));
}

/// Of two rows for one setting, the later wins.
constexpr std::array nvshmem_variables{
    NvshmemVariable{"NVSHMEM_SYMMETRIC_SIZE", "heap-size", heap_size_for,
                    "a size below 1TiB, such as 512M or 1.5G"},
    NvshmemVariable{"NVSHMEM_HEAP_KIND", "heap-memory",
                    [](const std::string& text) {
                      return chosen(text,
                                    {{"device", "gpu"}, {"vidmem", "gpu"}, {"sysmem", "host"}});
                    },
                    "DEVICE, VIDMEM or SYSMEM"},
    NvshmemVariable{"NVSHMEM_MAX_TEAMS", "teams"},
    NvshmemVariable{"NVSHMEM_REMOTE_TRANSPORT", "pes-per-node",
                    [](const std::string& text) -> std::optional<std::string> {
                      return text == "none" ? std::to_string(most_pes_per_node) : "";
                    }},
    NvshmemVariable{"NVSHMEM_DISABLE_P2P", "pes-per-node",
                    [](const std::string& text) -> std::optional<std::string> {
                      const std::optional<bool> disabled = text::parse_switch(text);
                      if (!disabled) return std::nullopt;
                      return *disabled ? "1" : "";
                    },
                    "0 or 1"},
    NvshmemVariable{"NVSHMEM_HCA_LIST", "device",
                    [](const std::string& text) -> std::optional<std::string> {
                      if (text.starts_with('^')) return std::nullopt;
                      return text.substr(text.starts_with('=') ? 1 : 0);
                    },
                    "the devices to use, not those to leave out, such as mlx5_0:1,mlx5_1:1"},
    NvshmemVariable{"NVSHMEM_IB_GID_INDEX", "gid-index",
                    [](const std::string& text) -> std::optional<std::string> {
                      return text == "-1" ? "auto" : text;
                    },
                    "-1 or a whole number from 0 to 255"},
    NvshmemVariable{"NVSHMEM_IB_TRAFFIC_CLASS", "traffic-class"},
    NvshmemVariable{"NVSHMEM_IB_SL", "service-level"},
    NvshmemVariable{"NVSHMEM_QP_DEPTH", "queue-depth"},
    NvshmemVariable{"NVSHMEM_IBGDA_NUM_RC_PER_PE", "transport",
                    [](const std::string& text) -> std::optional<std::string> {
                      const std::optional<std::uint64_t> queues = text::parse_count(text);
                      if (!queues) return std::nullopt;
                      return *queues == 0 ? "dc" : "rc";
                    },
                    "a whole number"},
    NvshmemVariable{"NVSHMEM_IBGDA_NUM_RC_PER_PE", "queues-per-peer",
                    [](const std::string& text) -> std::optional<std::string> {
                      const std::uint64_t queues = std::min<std::uint64_t>(
                          text::parse_count(text).value_or(0), most_queues_per_peer);
                      return queues == 0 ? "" : std::to_string(std::bit_ceil(queues));
                    }},
    NvshmemVariable{"NVSHMEM_IBGDA_NIC_HANDLER", "doorbell-relay",
                    [](const std::string& text) {
                      return chosen(text, {{"auto", ""},
                                           {"gpu", ""},
                                           {"cpu", "on"},
                                           {"cpu_cuda_memory", "on"},
                                           {"cpu_host_memory", "on"}});
                    },
                    "auto, gpu or cpu"},
    // NVSHMEM's default is gpumem, so that is no demand.
    NvshmemVariable{"NVSHMEM_IBGDA_FORCE_NIC_BUF_MEMTYPE", "ring-memory",
                    [](const std::string& text) {
                      return chosen(text,
                                    {{"auto", "auto"}, {"gpumem", "auto"}, {"hostmem", "host"}});
                    },
                    "auto, gpumem or hostmem"},
};

void read_nvshmem_variable(const NvshmemVariable& variable, Settings& settings) {
  const Setting& setting = *std::ranges::find(settings_table(), variable.setting, &Setting::name);
  const std::string_view typed = variable_value(variable.name);
  if (typed.empty() || !variable_value(setting.variable().c_str()).empty()) return;
  const std::string theirs = text::normalized(typed);
  const std::optional<std::string> ours =
      variable.translate != nullptr ? variable.translate(theirs) : setting.value.adapt(theirs);
  if (ours && (ours->empty() || setting.value.read(settings, *ours))) return;
  throw Error(
      text::refusal(variable.name, typed,
                    variable.accepted != nullptr ? variable.accepted : setting.value.accepted));
}

}  // namespace

Settings nvshmem_settings() {
  Settings settings = Settings::from_environment();
  for (const NvshmemVariable& variable : nvshmem_variables)
    read_nvshmem_variable(variable, settings);
  if (settings.heap_memory == HeapMemory::automatic) settings.heap_memory = HeapMemory::gpu;
  return settings;
}

bool nvshmem_starts_on_mpi() {
  return text::normalized(variable_value("NVSHMEM_BOOTSTRAP")) == "mpi";
}

}  // namespace belfry

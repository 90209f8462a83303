#include "src/api/shmem/announce.hpp"

#include <fmt/core.h>
#include <shmem/types.h>
#include <unistd.h>

#include <cstdio>
#include <string>

#include <belfry/detail/current_pe.hpp>

#include "src/runtime/pe.hpp"
#include "src/settings/table.hpp"

namespace belfry::shmem {
namespace {

/// Any value counts, even 0.
bool is_set(const std::string& name) {
  return !variable_value(("SHMEM_" + name).c_str()).empty() ||
         !variable_value(("SMA_" + name).c_str()).empty();
}

std::string variables_text(const Settings& settings) {
  std::string text =
      "belfry: these variables are read, the first three also with SMA_ for SHMEM_:\n"
      "  SHMEM_VERSION: Print the library's version\n"
      "  SHMEM_INFO: Print this list\n"
      "  SHMEM_DEBUG: Print each PE's process and node\n";
  for (const Setting& setting : settings_table()) {
    text += "  " + setting.variable();
    for (const std::string& foreign : setting.foreign_variables) text += ", " + foreign;
    text += fmt::format(": {} (now {})\n", setting.help, setting.value.show(settings));
  }
  return text;
}

}  // namespace

void announce() {
  const HostRuntime& runtime = detail::current_pe();
  if (runtime.my_pe() == 0 && is_set("VERSION")) {
    fmt::print(stderr, "belfry: {} {}, OpenSHMEM {}.{}\n", SHMEM_VENDOR_STRING, BELFRY_VERSION,
               SHMEM_MAJOR_VERSION, SHMEM_MINOR_VERSION);
  }
  if (runtime.my_pe() == 0 && is_set("INFO")) {
    fmt::print(stderr, "{}", variables_text(runtime.pe().settings()));
  }
  if (is_set("DEBUG")) {
    const Context context = detail::default_context();
    const int first = context.translate(Team::shared(), 0, Team::world());
    fmt::print(stderr, "belfry: PE {} of {} is process {}, on the node of PEs {} to {}\n",
               runtime.my_pe(), runtime.n_pes(), getpid(), first,
               first + context.n_pes(Team::shared()) - 1);
  }
}

}  // namespace belfry::shmem

#include "src/cli/preload.hpp"

#include <cstdlib>

#include "hal/base/descriptor.hpp"

namespace belfry::cli {
namespace {

void prepend(const char* variable, const std::string& item) {
  const char* rest = std::getenv(variable);
  const std::string list = rest != nullptr && *rest != '\0' ? item + ":" + rest : item;
  hal::checked(setenv(variable, list.c_str(), 1), "set the environment");
}

}  // namespace

void preload(const std::string& library) {
  prepend("LD_PRELOAD", library);
  // AddressSanitizer wants to be loaded first only so that it sees allocations, and it still does.
  prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
}

}  // namespace belfry::cli

#include "hal/nic/rdma/owned.hpp"

#include <fmt/core.h>

#include <cstring>

#include <belfry/hal/base/error.hpp>

#include "hal/nic/rdma/path.hpp"

namespace belfry::hal::rdma {
namespace {

std::string remedy_for(int error) {
  const auto limit = memlock_limit();
  // The kernel answers EPERM to a registration if the limit is zero.
  if (limit && (error == ENOMEM || (error == EPERM && *limit == 0))) {
    return "; " + memlock_remedy(*limit);
  }
  switch (error) {
    case EPERM:
    case EACCES:
    case ENOENT: return "; check access to /dev/infiniband";
    case ETIMEDOUT:
    case ENETUNREACH:
    case EHOSTUNREACH:
      return "; check that the hosts can ping each other at their GIDs' addresses, or choose "
             "another with --gid-index (BELFRY_GID_INDEX)";
    default: return "";
  }
}

}  // namespace

void fail(std::string_view action, int error) {
  throw Error(fmt::format("cannot {}: {}{}", action, std::strerror(error), remedy_for(error)));
}

}  // namespace belfry::hal::rdma

// What the text above a dump says that the dump is of.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace belfry::cli::decode {

enum class Subject : std::uint8_t {
  unknown,
  wqe,
  ethernet_wqe,  ///< From the kernel's network driver or DPDK.
  receive_ring,
  cqe,
  cq_ring,
  older_cqe,  ///< Of mlx4 or mthca.
};

/// The subject, if `text` has a heading that a driver prints. `text` is in lower case.
std::optional<Subject> driver_heading(std::string_view text);

/// What other text suggests, if it mentions a WQE or a CQE.
std::optional<Subject> mention(std::string_view text);

}  // namespace belfry::cli::decode

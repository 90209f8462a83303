// What is known of the ways in which a work request fails.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "hal/nic/soft/decoder.hpp"

namespace belfry::cli::decode {

/// A value of ibv_wc_status.
struct Status {
  std::uint32_t number;
  /// The one that drivers report as this status, if any.
  hal::Syndrome syndrome;
  std::string_view constant;  ///< After IBV_WC_.
  /// In lower case: libibverbs's name, and then those of Linux and Open MPI where they differ.
  std::array<std::string_view, 3> names;
};

std::span<const Status> statuses();
/// These give null if there is none.
const Status* status_numbered(std::uint64_t number);
const Status* status_of(hal::Syndrome syndrome);

/// Which WQEs can fail for a reason.
enum class Applies : std::uint8_t { always, requests, receives, atomics, replies, sends, ethernet };

struct Cause {
  hal::Syndrome syndrome;
  Applies applies;
  std::string_view text;
};

/// For each syndrome, the likeliest comes first.
std::span<const Cause> causes();

/// NVIDIA publishes no list of vendor syndromes. Each of these is from a public source.
struct VendorCode {
  hal::Syndrome syndrome;
  std::uint32_t vendor;
  std::uint32_t hardware;  ///< 0 if the source does not depend on the hardware syndrome.
  std::string_view meaning;
  std::string_view source;
};

std::span<const VendorCode> vendor_codes();

}  // namespace belfry::cli::decode

// Reads CQEs. All that an mlx5 CQE says of an error is in its last 16 bytes, its last row in a
// dump.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "src/cli/decode/completion.hpp"

namespace belfry::cli::decode {

constexpr std::size_t cqe_bytes = 64;
constexpr std::size_t cqe_row_bytes = 16;
constexpr std::size_t older_cqe_bytes = 32;

/// `bytes` are an mlx5 CQE, or its last rows. Nothing if it reports no work request, as when the
/// card has not written it.
std::optional<Completion> read_cqe(std::span<const std::byte> bytes);

/// Nothing unless the bytes are an error CQE of mlx4 or mthca.
std::optional<Completion> read_older_cqe(std::span<const std::byte> bytes);

}  // namespace belfry::cli::decode

#include "hal/nic/mlx5/completions.hpp"

#include <bit>
#include <vector>

namespace belfry::hal::mlx5 {
namespace {

CqeTail tail_of(const Cqe& entry) {
  // Pairs with the NIC's write of the tail, which is its last.
  return std::bit_cast<CqeTail>(__atomic_load_n(&entry.tail, __ATOMIC_ACQUIRE));
}

CqeKind kind_of(CqeTail tail) { return static_cast<CqeKind>(tail.kind_owner >> 4); }

}  // namespace

std::optional<FailedWqe> first_error(std::span<const Cqe> completions) {
  // The entries of the current lap come first, and all have the first one's owner bit.
  const CqeTail first = tail_of(completions.front());
  if (kind_of(first) == CqeKind::never_written) return std::nullopt;
  std::size_t newest = 0;
  for (std::size_t step = completions.size() / 2; step != 0; step /= 2) {
    const CqeTail tail = tail_of(completions[newest + step]);
    if (kind_of(tail) != CqeKind::never_written &&
        ((tail.kind_owner ^ first.kind_owner) & 1) == 0) {
      newest += step;
    }
  }
  // Every completion after an error is one too. The ring held all their WQEs at once, so they
  // cannot have overwritten the first.
  std::optional<FailedWqe> earliest;
  for (std::size_t back = 0; back < completions.size(); ++back) {
    const Cqe& entry = completions[(newest - back) % completions.size()];
    const CqeTail tail = tail_of(entry);
    if (kind_of(tail) != CqeKind::error) break;
    earliest = {tail.wqe_index.host(), static_cast<Syndrome>(entry.syndrome),
                entry.vendor_syndrome};
    if (earliest->syndrome != Syndrome::flushed) break;
  }
  return earliest;
}

}  // namespace belfry::hal::mlx5

belfry::hal::Syndrome belfry::hal::first_syndrome(const QueuePair& pair, const Processor& poster) {
  std::vector<mlx5::Cqe> entries(pair.depth);
  copy_with(pair.in_gpu ? poster : Processor{}, entries.data(), pair.completions,
            entries.size() * sizeof(mlx5::Cqe));
  const auto failed = mlx5::first_error(entries);
  return failed ? failed->syndrome : Syndrome::none;
}

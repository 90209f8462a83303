#include "src/cli/decode/subject.hpp"

#include <utility>

namespace belfry::cli::decode {

std::optional<Subject> driver_heading(std::string_view text) {
  constexpr std::pair<std::string_view, Subject> headings[] = {
      {"wqe dump: wq", Subject::ethernet_wqe},           // Linux
      {"mlx5 error sq:", Subject::ethernet_wqe},         // DPDK
      {"mlx5 error rq:", Subject::receive_ring},         // DPDK
      {"mlx5 error cq:", Subject::cq_ring},              // DPDK
      {"dump wqe at", Subject::wqe},                     // libmlx5
      {"local qp operation err (", Subject::older_cqe},  // libmthca, libmlx4, Linux
      {"cqe contents", Subject::older_cqe},              // Linux
      {"got completion with error", Subject::cqe},       // libmlx5
      {"error cqe", Subject::cqe},                       // Linux, DPDK
      {"wc error:", Subject::cqe},                       // Linux
  };
  for (const auto& [words, subject] : headings) {
    if (text.find(words) != std::string_view::npos) return subject;
  }
  return std::nullopt;
}

std::optional<Subject> mention(std::string_view text) {
  const bool wqe = text.find("wqe") != std::string_view::npos;
  const bool cqe = text.find("cqe") != std::string_view::npos;
  if (!wqe && !cqe) return std::nullopt;
  return wqe == cqe ? Subject::unknown : wqe ? Subject::wqe : Subject::cqe;
}

}  // namespace belfry::cli::decode

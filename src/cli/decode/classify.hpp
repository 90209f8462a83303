// Tells a WQE from a CQE. Neither has a mark, so this goes by their content and by the heading.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "src/cli/decode/bytes.hpp"
#include "src/cli/decode/completion.hpp"
#include "src/cli/decode/subject.hpp"

namespace belfry::cli::decode {

enum class Entry : std::uint8_t { wqe, cqe };

struct Surroundings {
  Subject subject = Subject::unknown;
  std::optional<Entry> chosen{};
  bool is_log = false;
  bool after_wqe = false;        ///< In the same dump.
  bool may_be_reversed = false;  ///< It was printed as words, in an order that nobody has stated.
};

struct Verdict {
  enum class Kind : std::uint8_t {
    wqe,
    cqe,
    either,
    reversed_cqe,  ///< An error CQE, but only if each word is reversed.
    neither,
    filler,  ///< Rows of a CQE other than its last, or an entry that reports nothing.
  };

  Kind kind;
  std::size_t bytes = 0;  ///< How many it covers. A WQE states its own size.
  std::optional<Completion> cqe{};
};

/// What `bytes` start with. Throws Error if they were chosen to be a CQE and cannot be one.
Verdict classify(ByteSpan bytes, const Surroundings& around);

/// Whether zeros here are more likely part of a CQE than unused WQEBBs.
bool expects_cqe(const Surroundings& around);

}  // namespace belfry::cli::decode

// Any text is explained or refused; any bytes read back from each tool's way of printing them;
// an error CQE is never taken for a WQE; and the fields of any WQE cover it exactly.
#include "src/cli/decode/hex.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>
#include <string>

#include <belfry/hal/base/error.hpp>

#include "src/cli/decode/explain.hpp"
#include "src/cli/decode/fields.hpp"
#include "tests/fuzz/target.hpp"

namespace belfry::fuzz {
namespace {

using namespace cli::decode;
using Bytes = std::span<const std::byte>;

void read_as_text(std::string_view text, const Options& options = {}) {
  try {
    // A `*` can stand for megabytes, which would only slow the search.
    if (text.find('*') != std::string_view::npos) {
      std::size_t bytes = 0;
      for (const Dump& dump : read_hex(lines_of(text), std::nullopt, true).dumps)
        bytes += dump.bytes.size();
      if (bytes > 4096) return;
    }
    const Explanation explanation = explain(text, options);
    const Counts& counts = explanation.counts;
    require(counts.wqes() + counts.errors + counts.successes + counts.ambiguous >= 1,
            "something is found");
    require(!options.entry || counts.ambiguous == 0, "--as leaves nothing ambiguous");
    require(
        std::ranges::all_of(explanation.text, [](char c) { return is_printable(c) || c == '\n'; }),
        "the output is printable");
    require((counts.invalid != 0) == (explanation.text.find("  Invalid: ") != std::string::npos),
            "what is invalid is named");
  } catch (const Error& error) {
    const std::string_view message = error.what();
    require(std::ranges::all_of(message, is_printable), "a refusal is one printable line");
  }
}

struct Form {
  const char* offset;
  const char* word_prefix;
  std::size_t word_bytes;
  bool reversed;
  const char* characters;
};

constexpr Form forms[] = {{"", " ", 1, false, ""},
                          {"", " ", 4, false, ""},
                          {"", ", 0x", 8, false, ""},
                          {"{:08x}:", " ", 2, false, "  {}"},                 // xxd
                          {"{:08x}:", " ", 8, false, "  {}"},                 // xxd -g8
                          {"{:08x} ", " ", 1, false, "  |{}|"},               // hexdump -C
                          {"{:07x}", " ", 2, true, ""},                       // hexdump
                          {"{:07o}", " ", 4, true, "  >{}<"},                 // od -tx4z
                          {"0x{0:x} <ring+{0}>:", "\t0x", 4, true, ""},       // gdb
                          {"[  12.345678] {:08x}:", " ", 1, false, "  {}"}};  // print_hex_dump

std::string print(Bytes bytes, const Form& form) {
  std::string text;
  for (std::size_t row = 0; row < bytes.size(); row += 16) {
    text += fmt::format(fmt::runtime(form.offset), row);
    std::string characters;
    for (std::size_t i = 0; i < 16; ++i) {
      if (i % form.word_bytes == 0) text += form.word_prefix;
      const std::size_t at = row + (form.reversed ? i ^ (form.word_bytes - 1) : i);
      text += fmt::format("{:02x}", std::to_integer<int>(bytes[at]));
      const char c = std::to_integer<char>(bytes[row + i]);
      characters += c >= ' ' && c <= '~' ? c : '.';
    }
    text += fmt::format(fmt::runtime(form.characters), characters) + '\n';
  }
  return text;
}

/// Makes the bytes a failed write's CQE, and leaves the rest of its last row as it is.
void read_as_error_cqe(Bytes bytes, const Form& form) {
  std::array<std::byte, 64> cqe{};
  std::ranges::copy(bytes.subspan(48), cqe.begin() + 48);
  cqe[55] = std::byte{0x13};
  cqe[56] = std::byte{0x08};
  cqe[63] = std::byte{0xd2};
  const std::string text = "mlx5: n1: got completion with error:\n" + print(cqe, form);
  const Explanation explanation = explain(text);
  const std::string qpn = "0x" + digits_of(std::span(cqe).subspan(57, 3));
  require(explanation.counts.errors == 1 && explanation.counts.wqes() == 0 &&
              explanation.text.find("QP number          " + qpn) != std::string::npos,
          "an error CQE is read as one:\n" + text);
}

void read_as_bytes(Bytes bytes, const Form& form) {
  const std::string text = print(bytes, form);
  const Hex hex = read_hex(lines_of(text));
  require(
      hex.dumps.size() == 1 && std::ranges::equal(hex.dumps[0].bytes, bytes) && hex.skipped.empty(),
      "printed bytes read back:\n" + text);
  read_as_text(text);
  read_as_text(text, {.entry = bytes.size() % 32 == 0 ? Entry::cqe : Entry::wqe});
  if (bytes.size() >= 64) read_as_error_cqe(bytes.first(64), form);
  for (const auto& fields : {fields_of(bytes, hal::QueueType::rc),
                             fields_of(bytes, hal::QueueType::dci), ethernet_fields_of(bytes)}) {
    std::size_t end = 0;
    for (const Field& field : fields) {
      require(field.offset == end, "each field starts where the last ends");
      end += field.bytes;
    }
    require(end == bytes.size(), "every byte is in a field");
  }
}

}  // namespace
}  // namespace belfry::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace belfry::fuzz;
  // A first byte that no text starts with chooses a form in which to print the rest.
  constexpr std::uint8_t first_form = 0x80;
  if (size > 16 && data[0] >= first_form && data[0] < first_form + 4 * std::size(forms)) {
    read_as_bytes(std::as_bytes(std::span(data + 1, (size - 1) / 16 * 16)),
                  forms[data[0] % std::size(forms)]);
  } else {
    read_as_text({reinterpret_cast<const char*>(data), size});
  }
  return 0;
}

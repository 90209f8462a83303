// Any text is explained or refused; any bytes read back from each tool's way of printing them; and
// the fields of any WQE cover it exactly.
#include "src/cli/decode/hex.hpp"

#include <fmt/core.h>

#include <algorithm>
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

void read_as_text(std::string_view text) {
  try {
    std::size_t bytes = 0;
    for (const Dump& dump : read_hex(text).dumps) bytes += dump.bytes.size();
    // A `*` can stand for megabytes, which would only slow the search.
    if (bytes > 4096) return;
    const Explanation explanation = explain(text);
    require(explanation.wqes >= 1 && explanation.invalid <= explanation.wqes, "WQEs are counted");
    require(
        (explanation.invalid != 0) == (explanation.text.find("  Invalid: ") != std::string::npos),
        "what is invalid is named");
  } catch (const Error& error) {
    const std::string_view message = error.what();
    require(std::ranges::all_of(message, [](char c) { return c >= ' ' && c <= '~'; }),
            "a refusal is one printable line");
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

void read_as_bytes(Bytes bytes, const Form& form) {
  const std::string text = print(bytes, form);
  const Hex hex = read_hex(text);
  require(
      hex.dumps.size() == 1 && std::ranges::equal(hex.dumps[0].bytes, bytes) && hex.skipped.empty(),
      "printed bytes read back:\n" + text);
  read_as_text(text);
  for (const auto type : {hal::QueueType::rc, hal::QueueType::dci}) {
    std::size_t end = 0;
    for (const Field& field : fields_of(bytes, type)) {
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

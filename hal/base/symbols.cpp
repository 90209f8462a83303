#include "hal/base/symbols.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <sstream>
#include <string_view>
#include <system_error>
#include <utility>

#include "hal/base/process.hpp"

namespace belfry::hal {
namespace {

/// "ns::f" for "void ns::f<int>(int) [clone .cold]".
std::string bare_name(const std::string& function) {
  std::string name;
  int depth = 0;
  const std::string_view anonymous = "(anonymous namespace)::";
  for (std::size_t i = 0; i < function.size(); ++i) {
    if (function.compare(i, anonymous.size(), anonymous) == 0) {
      i += anonymous.size() - 1;
      continue;
    }
    const char c = function[i];
    if (c == '(' && depth == 0) break;
    if (c == '<') ++depth;
    if (depth == 0) name += c;
    if (depth == 0 && c == ' ') name.clear();
    if (c == '>') --depth;
  }
  return name == "??" ? "" : name;
}

}  // namespace

AddressRange span_of(const dl_phdr_info& object) {
  AddressRange span;
  for (const auto& header : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
    if (header.p_type != PT_LOAD) continue;
    span.start = std::min(span.start, object.dlpi_addr + header.p_vaddr);
    span.end = object.dlpi_addr + header.p_vaddr + header.p_memsz;
  }
  return span;
}

// dladdr() would also search the object's symbols, which takes a tenth of a small job's time.
std::optional<dl_phdr_info> object_at(std::uint64_t address) {
  std::pair<std::uint64_t, std::optional<dl_phdr_info>> search{address, {}};
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* state) {
        auto& [wanted, found] = *static_cast<decltype(search)*>(state);
        const AddressRange span = span_of(*object);
        if (wanted == 0 || (wanted >= span.start && wanted < span.end)) found = *object;
        return found ? 1 : 0;
      },
      &search);
  return search.second;
}

std::string executable_path() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::optional<CodePlace> place_of(std::uint64_t address) {
  const std::optional<dl_phdr_info> object = object_at(address);
  if (!object) return std::nullopt;
  return CodePlace{*object->dlpi_name != '\0' ? object->dlpi_name : executable_path(),
                   address - object->dlpi_addr};
}

std::vector<std::vector<SourceFrame>> source_frames(const std::string& module,
                                                    std::span<const std::uint64_t> offsets) {
  std::vector<std::string> command{"addr2line", "-aCfie", module};
  // Asked for the first time, addr2line 2.40 gives a static function that was inlined the name of
  // its host. So each address is asked for twice.
  for (const std::uint64_t offset : offsets) {
    command.insert(command.end(), 2, fmt::format("{:x}", offset));
  }
  std::istringstream lines(offsets.empty() ? "" : output_of(std::move(command)));

  // Each address has a line, and then each of its frames has two.
  std::vector<std::vector<SourceFrame>> all;
  bool repeated = true;
  for (std::string function, place; std::getline(lines, function);) {
    if (function.starts_with("0x")) {
      repeated = !repeated;
      if (repeated) all.pop_back();
      all.emplace_back();
    } else if (!all.empty() && std::getline(lines, place)) {
      const std::size_t colon = place.rfind(':', place.find(" (discriminator"));
      SourceFrame& frame = all.back().emplace_back();
      frame.function = bare_name(function);
      frame.file = std::filesystem::path(place.substr(0, colon)).lexically_normal();
      if (!frame.file.starts_with("??")) std::istringstream(place.substr(colon + 1)) >> frame.line;
    }
  }
  all.resize(offsets.size());
  return all;
}

std::string nearby_path(const std::string& file) {
  std::error_code ignored;
  const std::string nearby =
      std::filesystem::path(file).lexically_relative(std::filesystem::current_path(ignored));
  return nearby.empty() || nearby.starts_with("..") ? file : nearby;
}

}  // namespace belfry::hal

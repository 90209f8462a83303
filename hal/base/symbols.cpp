#include "hal/base/symbols.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>
#include <sstream>
#include <string_view>
#include <system_error>
#include <utility>

#include "hal/base/process.hpp"

namespace belfry::hal {
namespace {

/// "ns::f" for "void ns::f<int>(int) [clone .cold]", and "f::operator()" for a lambda in f.
std::string bare_name(std::string_view function) {
  std::string name;
  int depth = 0;
  constexpr std::string_view anonymous = "(anonymous namespace)::";
  for (std::string_view rest = function; !rest.empty();) {
    const char c = rest.front();
    std::size_t length = 1;
    if (rest.starts_with(anonymous)) {
      length = anonymous.size();
    } else if (depth == 0 && (name == "operator" || name.ends_with("::operator")) &&
               std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '_') {
      return name + std::string(rest.substr(0, std::min(rest.find('(', 1), rest.find(' ', 1))));
    } else if (std::string_view("<({[").find(c) != std::string_view::npos) {
      ++depth;
    } else if (std::string_view(">)}]").find(c) != std::string_view::npos) {
      // Only the name of something local goes on after the parameters.
      if (--depth == 0 && c == ')' && !rest.starts_with(")::") && !rest.starts_with(") const::"))
        break;
      if (depth == 0 && rest.starts_with(") const::")) length = rest.find(':');
      if (depth == 0 && rest.starts_with("}::")) length = 3;
    } else if (depth == 0 && c == ' ') {
      name.clear();
    } else if (depth == 0) {
      name += c;
    }
    rest.remove_prefix(length);
  }
  return name == "??" ? "" : name;
}

/// Asked for the first time, addr2line 2.40 gives a static function that was inlined the name of
/// its host. So each address is asked for twice.
std::string question_for(std::uint64_t offset) { return fmt::format("{0:x}\n{0:x}\n", offset); }

/// Each address has a line, and then each of its frames has two. The second answer counts.
std::vector<SourceFrame> frames_in(const std::string& answers) {
  std::vector<SourceFrame> frames;
  std::istringstream lines(answers);
  for (std::string function, place; std::getline(lines, function);) {
    if (function.starts_with("0x")) {
      frames.clear();
    } else if (std::getline(lines, place)) {
      const std::size_t colon = place.rfind(':', place.find(" (discriminator"));
      SourceFrame& frame = frames.emplace_back();
      frame.function = bare_name(function);
      frame.file = std::filesystem::path(place.substr(0, colon)).lexically_normal();
      if (!frame.file.starts_with("??")) std::istringstream(place.substr(colon + 1)) >> frame.line;
    }
  }
  return frames;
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

std::string executable_path() {
  // Never destroyed, since exit handlers ask for it.
  static const auto* const path = new std::string(std::filesystem::read_symlink("/proc/self/exe"));
  return *path;
}

std::optional<CodePlace> place_of(std::uint64_t address) {
  const std::optional<dl_phdr_info> object = object_at(address);
  if (!object) return std::nullopt;
  return CodePlace{*object->dlpi_name != '\0' ? object->dlpi_name : executable_path(),
                   address - object->dlpi_addr};
}

SourceLines::SourceLines(const std::string& module) {
  // Unlike a pipe, a socket can be written to without SIGPIPE.
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "talk to addr2line");
  socket_ = Descriptor(ends[0]);
  const Descriptor other(ends[1]);
  const Descriptor nowhere(checked(open("/dev/null", O_WRONLY | O_CLOEXEC), "open /dev/null"));
  process_ = spawn({"addr2line", "-aCfie", module},
                   {.streams = {other.get(), other.get(), nowhere.get()}});
}

SourceLines::~SourceLines() {
  shutdown(socket_.get(), SHUT_RDWR);
  TEMP_FAILURE_RETRY(waitpid(process_, nullptr, 0));
}

std::vector<SourceFrame> SourceLines::frames_at(std::uint64_t offset) {
  // No code has this address, so its answer marks the end.
  constexpr std::string_view last_answer = "0xffffffffffffffff\n";
  const std::string question = question_for(offset) + "ffffffffffffffff\n";
  if (TEMP_FAILURE_RETRY(send(socket_.get(), question.data(), question.size(), MSG_NOSIGNAL)) < 0)
    return {};
  std::string answers;
  std::size_t end = std::string::npos;
  for (std::array<char, 1024> buffer{};
       end == std::string::npos || std::ranges::count(answers.substr(end), '\n') < 3;
       end = answers.find(last_answer)) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(socket_.get(), buffer.data(), buffer.size()));
    if (count <= 0) return {};
    answers.append(buffer.data(), count);
  }
  return frames_in(answers.substr(0, end));
}

std::vector<std::vector<SourceFrame>> source_frames(const std::string& module,
                                                    std::span<const std::uint64_t> offsets) {
  std::vector<std::vector<SourceFrame>> all;
  if (offsets.empty()) return all;
  SourceLines lines(module);
  for (const std::uint64_t offset : offsets) all.push_back(lines.frames_at(offset));
  return all;
}

std::string nearby_path(const std::string& file) {
  std::error_code ignored;
  const std::string nearby =
      std::filesystem::path(file).lexically_relative(std::filesystem::current_path(ignored));
  return nearby.empty() || nearby.starts_with("..") ? file : nearby;
}

}  // namespace belfry::hal

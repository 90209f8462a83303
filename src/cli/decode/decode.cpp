#include "src/cli/decode/decode.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include <belfry/hal/base/error.hpp>

namespace belfry::cli::decode {
namespace {

/// Room for the largest ring, with a log's prefix on every row.
constexpr std::size_t most_text = std::size_t{32} << 20;

std::string read_all(std::FILE* file) {
  std::string text;
  std::array<char, 4096> block{};
  while (std::feof(file) == 0) {
    text.append(block.data(), std::fread(block.data(), 1, block.size(), file));
    if (std::ferror(file) != 0) throw Error(std::strerror(errno));
    if (text.size() > most_text) {
      throw Error(fmt::format("it is over {} MiB; give only the dump", most_text >> 20));
    }
  }
  return text;
}

std::string read_input(const std::string& path) {
  if (path == "-") {
    if (isatty(STDIN_FILENO) != 0)
      fmt::print(stderr, "Paste the hex or the log, then press Ctrl-D.\n");
    return read_all(stdin);
  }
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rb"));
  if (!file) {
    throw Error(fmt::format("{}; give a file, or the hex on standard input", std::strerror(errno)));
  }
  return read_all(file.get());
}

}  // namespace

int run(const Request& request) {
  try {
    const Explanation explanation = explain(read_input(request.path), request.options);
    fmt::print("{}", explanation.text);
    return explanation.counts.invalid + explanation.counts.suspect == 0 ? 0 : 1;
  } catch (const Error& error) {
    throw Error(fmt::format("cannot decode {}: {}",
                            request.path == "-" ? "standard input" : request.path, error.what()));
  }
}

}  // namespace belfry::cli::decode

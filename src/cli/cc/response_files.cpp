#include "src/cli/cc/response_files.hpp"

#include <fmt/core.h>

#include <cctype>
#include <optional>

#include <belfry/hal/base/error.hpp>

#include "src/cli/cc/files.hpp"

namespace belfry::cli::driver {
namespace {

constexpr int deepest_nesting = 32;

bool is_space(char c) { return std::isspace(static_cast<unsigned char>(c)) != 0; }

std::vector<std::string> split(const std::string& text) {
  std::vector<std::string> words;
  bool in_word = false;
  std::optional<char> quote;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (!quote && is_space(c)) {
      in_word = false;
      continue;
    }
    if (!in_word) words.emplace_back();
    in_word = true;
    if (c == '\\' && i + 1 < text.size()) {
      words.back() += text[++i];
    } else if (c == quote) {
      quote.reset();
    } else if (!quote && (c == '"' || c == '\'')) {
      quote = c;
    } else {
      words.back() += c;
    }
  }
  return words;
}

void expand(const std::vector<std::string>& words, int depth, std::vector<std::string>& result) {
  for (const std::string& word : words) {
    if (!word.starts_with('@')) {
      result.push_back(word);
    } else if (depth == deepest_nesting) {
      throw Error(fmt::format("response file {} includes itself", word.substr(1)));
    } else {
      expand(split(read_file(word.substr(1))), depth + 1, result);
    }
  }
}

}  // namespace

std::vector<std::string> expand_response_files(const std::vector<std::string>& arguments) {
  std::vector<std::string> result;
  expand(arguments, 0, result);
  return result;
}

std::string response_file_text(const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words) {
    text += '"';
    for (const char c : word) {
      if (c == '"' || c == '\\') text += '\\';
      text += c;
    }
    text += "\"\n";
  }
  return text;
}

}  // namespace belfry::cli::driver

#include "src/cli/cc/cuda/pass.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace belfry::cli::driver::cuda {

std::string without_host_markers(std::string text) {
  for (std::size_t at = 0; (at = text.find(host_marker, at)) != std::string::npos;) {
    text.replace(at, host_marker.size(), host_marker.size(), ' ');
  }
  return text;
}

Pass::Pass(std::string_view marked, const std::vector<std::string>& own_directories)
    : text(without_host_markers(std::string(marked))),
      tokens(text, ""),
      own(tokens.files_in(own_directories)),
      marked_(marked),
      functions_(positions::find_functions(tokens, own)) {
  Index done = 0;
  for (const Function& function : functions_) {
    if (function.device && !function.kernel) device_names_.insert(function.name);
    if (function.body == no_token || !tokens.opens(function.body)) continue;
    const Origin origin = next_origin(function.body, bodies_seen_);
    functions.emplace_back(origin, &function);
    function_at[origin] = &function;
    if (function.outer || function.first < done) continue;
    add_lines(done, function.first);
    pieces.push_back({function.first, last_of(function), origin, &function});
    done = last_of(function) + 1;
  }
  add_lines(done, tokens.size());
}

bool Pass::head_has(const Function& function, std::string_view word) const {
  for (Index i = function.first; i < function.body; i = tokens.skip(i)) {
    if (tokens.is(i, word)) return true;
  }
  return false;
}

bool Pass::is_device_only(const Function& function) const {
  // The marker may come before the function's first token.
  const std::string_view head = span(std::max<Index>(function.first - 1, 0), function.body);
  return function.device &&
         marked_.substr(head.data() - text.data(), head.size()).find(host_marker) ==
             std::string_view::npos;
}

bool Pass::may_run_on_device(const Function& function) const {
  if (function.device || head_has(function, "constexpr")) return true;
  return function.form == Function::Form::lambda
             ? !function.outer
             : !function.name.empty() && device_names_.contains(function.name);
}

Index Pass::after_hints(Index i) const {
  while (true) {
    if (tokens.is(i, "__attribute__")) {
      i = tokens.skip(i + 1);
    } else if (tokens.is_any(i,
                             "__belfry_device__ inline __inline __inline__ static constexpr "
                             "__restrict __restrict__") ||
               (tokens.is(i, "[") && tokens.is(i + 1, "["))) {
      i = tokens.skip(i);
    } else {
      return i;
    }
  }
}

Index Pass::enclosing(Index i) const {
  for (--i; i >= 0 && !tokens.opens(i); --i) {
    if (tokens.closes(i)) i = tokens[i].partner;
  }
  return i;
}

Range Pass::head_of(Index brace) const {
  Index first = brace;
  while (first > 0 && !tokens.is_any(first - 1, "; { }")) --first;
  return {first, brace};
}

std::string Pass::marker(Index i) const {
  const SourceFile& file = tokens.files()[tokens[i].file];
  std::string path;
  for (const char c : file.path)
    path += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
  return fmt::format("\n# {} \"{}\"{}\n", tokens[i].line, path, file.system_header ? " 3" : "");
}

// Its markers no longer enter or leave a file, since the compiler would refuse one that does not
// nest.
std::string Pass::excerpt(Index first, std::string_view source) const {
  std::string result = marker(first);
  for (std::string_view rest = source; !rest.empty();) {
    const std::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
    rest.remove_prefix(line.size());
    const std::size_t quote = line.starts_with("# ") ? line.rfind('"') : std::string_view::npos;
    if (quote == std::string_view::npos) {
      result += line;
    } else {
      result += line.substr(0, quote + 1);
      result += line.find('3', quote) != std::string_view::npos ? " 3\n" : "\n";
    }
  }
  return result;
}

Origin Pass::next_origin(Index i, Counts& seen) const {
  const Token& token = tokens[i];
  return {tokens.files()[token.file].path, token.line, seen[{token.file, token.line}]++};
}

void Pass::add_lines(Index first, Index end) {
  while (first < end) {
    Index last = first;
    while (last + 1 < end && tokens[last + 1].file == tokens[first].file &&
           tokens[last + 1].line == tokens[first].line) {
      ++last;
    }
    pieces.push_back({first, last, next_origin(first, lines_seen_), nullptr});
    first = last + 1;
  }
}

}  // namespace belfry::cli::driver::cuda

// Both passes come from the same files, so a function or a line of one is found in the other by
// where it was written. The host's text is the base, and is edited where the two differ.
#include "src/cli/cc/cuda_source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <tuple>

#include "src/cli/cc/edits.hpp"
#include "src/cli/cc/files.hpp"
#include "src/cli/cc/positions/functions.hpp"
#include "src/cli/cc/tokens.hpp"

namespace belfry::cli::driver {
namespace {

using positions::Function;

/// Whether `name` is `prefix` and then a capital, as in cudaMalloc.
bool is_camel_after(std::string_view name, std::string_view prefix) {
  return name.size() > prefix.size() && name.starts_with(prefix) && name[prefix.size()] >= 'A' &&
         name[prefix.size()] <= 'Z';
}

/// A file, a line, and how many things of the same kind came from that line before.
using Origin = std::tuple<std::string_view, std::uint32_t, int>;

/// An outermost function, or the part of a line that is outside all functions.
struct Piece {
  Index first;
  Index last;
  Origin origin;
  const Function* function;
};

class Pass {
 public:
  Pass(std::string_view marked, const std::vector<std::string>& own_directories)
      : marked_(marked), text(without_host_markers(std::string(marked))), tokens(text, "") {
    functions_ = positions::find_functions(tokens, tokens.files_in(own_directories));
    std::erase_if(functions_, [&](const Function& function) {
      return function.body == no_token || !tokens.opens(function.body);
    });
    Index done = 0;
    for (const Function& function : functions_) {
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

  Index last_of(const Function& function) const { return tokens[function.body].partner; }

  std::string_view span(Index first, Index last) const {
    return {tokens[first].text.begin(), tokens[last].text.end()};
  }

  bool head_has(const Function& function, std::string_view word) const {
    for (Index i = function.first; i < function.body; i = tokens.skip(i)) {
      if (tokens.is(i, word)) return true;
    }
    return false;
  }

  bool is_device_only(const Function& function) const {
    // The marker may come before the function's first token.
    const std::string_view head = span(std::max<Index>(function.first - 1, 0), function.body);
    return function.device &&
           marked_.substr(head.data() - text.data(), head.size()).find(host_marker) ==
               std::string_view::npos;
  }

  /// The line marker that puts what follows on the line of token `i`.
  std::string marker(Index i) const {
    const SourceFile& file = tokens.files()[tokens[i].file];
    std::string path;
    for (const char c : file.path)
      path += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
    return fmt::format("\n# {} \"{}\"{}\n", tokens[i].line, path, file.system_header ? " 3" : "");
  }

  /// The tokens as text for another place. Its markers no longer enter or leave a file, since the
  /// compiler would refuse one that does not nest.
  std::string excerpt(Index first, Index last) const {
    std::string result = marker(first);
    for (std::string_view rest = span(first, last); !rest.empty();) {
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

 private:
  using Counts = std::map<std::pair<std::uint32_t, std::uint32_t>, int>;

  Origin next_origin(Index i, Counts& seen) const {
    const Token& token = tokens[i];
    return {tokens.files()[token.file].path, token.line, seen[{token.file, token.line}]++};
  }

  void add_lines(Index first, Index end) {
    while (first < end) {
      Index last = first;
      while (last + 1 < end && tokens[last + 1].file == tokens[first].file &&
             tokens[last + 1].line == tokens[first].line) {
        ++last;
      }
      const Origin origin = next_origin(first, lines_seen_);
      line_at[origin] = pieces.size();
      pieces.push_back({first, last, origin, nullptr});
      first = last + 1;
    }
  }

  std::string_view marked_;
  std::vector<Function> functions_;
  Counts bodies_seen_;
  Counts lines_seen_;

 public:
  const std::string text;
  const Tokens tokens;
  std::vector<Piece> pieces;
  /// Lambdas too, each after the function that it is in.
  std::vector<std::pair<Origin, const Function*>> functions;
  std::map<Origin, const Function*> function_at;
  /// Indices in `pieces`.
  std::map<Origin, std::size_t> line_at;
};

class Merger {
 public:
  Merger(const Pass& host, const Pass& device) : host_(host), device_(device), edits_(host.text) {}

  std::string run() {
    merge_functions();
    add_device_declarations();
    return edits_.apply();
  }

 private:
  bool are_same(Index first, Index last, Index device_first, Index device_last) const {
    if (last - first != device_last - device_first) return false;
    for (Index i = 0; first + i <= last; ++i) {
      if (!host_.tokens.is(first + i, device_.tokens[device_first + i].text)) return false;
    }
    return true;
  }

  void merge_functions() {
    Index done = 0;
    for (const auto& [origin, function] : host_.functions) {
      if (function->body < done) continue;
      const Index last = host_.last_of(*function);
      const auto found = device_.function_at.find(origin);
      const Function* twin = found != device_.function_at.end() ? found->second : nullptr;
      if (twin == nullptr) {
        if (function->outer || function->form == Function::Form::lambda ||
            !host_.is_device_only(*function))
          continue;
        edits_.replace(host_.span(function->first, last), host_.marker(last));
      } else if (are_same(function->first, last, twin->first, device_.last_of(*twin))) {
        // Nor can the lambdas in it differ.
      } else if (host_.is_device_only(*function)) {
        edits_.replace(host_.span(function->first, last),
                       device_.excerpt(twin->first, device_.last_of(*twin)) + host_.marker(last));
      } else if (twin->device || host_.head_has(*function, "constexpr")) {
        give_both_bodies(*function, *twin);
      } else {
        continue;  // Host code, which may have a lambda for the device in it.
      }
      done = last;
    }
  }

  void give_both_bodies(const Function& function, const Function& twin) {
    const Index last = host_.last_of(function);
    if (are_same(function.body, last, twin.body, device_.last_of(twin))) return;
    const char* at_run_time =
        host_.head_has(function, "constexpr") ? "!__builtin_is_constant_evaluated() && " : "";
    edits_.insert_before(host_.tokens[function.body].text,
                         fmt::format("{{ if ({}::belfry::hal::executor::in_kernel()) {} else {}",
                                     at_run_time, device_.excerpt(twin.body, device_.last_of(twin)),
                                     host_.marker(function.body)));
    edits_.insert_after(host_.tokens[last].text, "}");
  }

  /// What only the device's pass has goes after the last piece that both have.
  void add_device_declarations() {
    Index shared = 0;
    for (const Piece& piece : device_.pieces) {
      if (const Index last = last_in_host(piece); last != no_token) {
        shared = last;
      } else {
        edits_.insert_between(host_.tokens[shared].text,
                              device_.excerpt(piece.first, piece.last) + host_.marker(shared));
      }
    }
  }

  Index last_in_host(const Piece& piece) const {
    if (piece.function != nullptr) {
      const auto found = host_.function_at.find(piece.origin);
      return found != host_.function_at.end() ? host_.last_of(*found->second) : no_token;
    }
    const auto found = host_.line_at.find(piece.origin);
    if (found == host_.line_at.end()) return no_token;
    const Piece& line = host_.pieces[found->second];
    if (!are_same(line.first, line.last, piece.first, piece.last)) {
      device_.tokens.fail(piece.first,
                          "this declaration depends on __CUDA_ARCH__, but on the CPU executor "
                          "the host and the kernels share it; move it into the device functions "
                          "that use it");
    }
    return line.last;
  }

  const Pass& host_;
  const Pass& device_;
  Edits edits_;
};

}  // namespace

std::string without_host_markers(std::string text) {
  for (std::size_t at = 0; (at = text.find(host_marker, at)) != std::string::npos;) {
    text.replace(at, host_marker.size(), host_marker.size(), ' ');
  }
  return text;
}

CudaSurvey survey_cuda(std::string_view text, const std::vector<std::string>& own_directories) {
  const Tokens tokens(text, "");
  const std::vector<bool> own = tokens.files_in(own_directories);
  bool names_hip = false;
  bool names_cuda = false;
  for (Index i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    if (!tokens.is_identifier(i) || own[token.file]) continue;
    names_hip |= is_camel_after(token.text, "hip") || token.text.starts_with("__hip") ||
                 token.text.starts_with("__builtin_amdgcn") || token.text.starts_with("rocshmem");
    names_cuda |= is_camel_after(token.text, "cuda") || token.text.starts_with("nvshmem");
  }
  CudaSurvey survey{.is_hip = names_hip && !names_cuda};
  for (std::size_t file = 0; file < own.size() && !survey.tests_architecture; ++file) {
    const std::string& path = tokens.files()[file].path;
    std::error_code ignored;
    survey.tests_architecture = !own[file] && std::filesystem::is_regular_file(path, ignored) &&
                                read_file(path).find("__CUDA_ARCH__") != std::string::npos;
  }
  return survey;
}

std::string merge_passes(std::string_view host, std::string_view device,
                         const std::vector<std::string>& own_directories) {
  return Merger(Pass(host, own_directories), Pass(device, own_directories)).run();
}

}  // namespace belfry::cli::driver

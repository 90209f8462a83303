// The host's text is the base, and is edited where the two passes differ.
#include "src/cli/cc/cuda/merge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "src/cli/cc/cuda/one_sided.hpp"
#include "src/cli/cc/cuda/pass.hpp"
#include "src/cli/cc/edits.hpp"
#include "src/cli/cc/parameters.hpp"

namespace belfry::cli::driver::cuda {
namespace {

/// The heads of the namespaces and classes around token `i`.
std::string scope_of(const Pass& pass, Index i) {
  std::string scope;
  while ((i = pass.enclosing(i)) != no_token) {
    const Range head = pass.head_of(i);
    for (Index word = head.first; word <= i; ++word) scope += pass.tokens[word].text;
  }
  return scope;
}

std::set<Index> parameter_names(const Pass& pass, const Function& function) {
  std::set<Index> names;
  if (function.parameters == no_token) return names;
  if (const auto list = parse_parameters(pass.tokens, function.parameters)) {
    for (const Parameter& parameter : list->parameters) {
      if (!parameter.is_pack) names.insert(parameter.name);
    }
  }
  return names;
}

/// The function's body with other names for its labels, since a label belongs to a whole function.
std::string body_with_own_labels(const Pass& pass, const Function& function) {
  const Tokens& tokens = pass.tokens;
  const Index last = pass.last_of(function);
  Edits edits(pass.span(function.body, last));
  bool in_expression = false;  // After a `?` or a `case`, whose `:` makes no label.
  for (Index i = function.body + 1; i < last; ++i) {
    const bool is_label = !in_expression && tokens.is_name(i) && tokens.is(i + 1, ":") &&
                          tokens.is_any(i - 1, "; { } : ) else do") &&
                          !positions::is_specifier(tokens, i) &&
                          !tokens.is_any(i, "default public protected private");
    if (is_label || (tokens.is(i - 1, "goto") && tokens.is_identifier(i)))
      edits.insert_after(tokens[i].text, "_on_device");
    if (tokens.is(i, "?")) in_expression = true;
    if (tokens.is(i, ";")) in_expression = false;
    if (tokens.is(i, "case")) {
      while (i < last && !tokens.is(i, ":")) i = tokens.skip(i);
    }
  }
  return pass.excerpt(function.body, edits.apply());
}

class Merger {
 public:
  Merger(Pass& host, Pass& device) : host_(host), device_(device), edits_(host.text) {}

  std::string run() {
    pair_by_origin();
    pair_arms();
    refuse_one_sided_meanings(host_, device_);
    merge_functions();
    refuse_sided_initializers();
    add_device_declarations();
    return edits_.apply();
  }

 private:
  /// Where the two heads name a parameter differently. `host` is the token after the parameter if
  /// that has no name.
  struct Renaming {
    Index host;
    bool has_name;
    Index device;
  };

  bool are_same(Index first, Index last, Index device_first, Index device_last) const {
    if (last - first != device_last - device_first) return false;
    for (Index i = 0; first + i <= last; ++i) {
      if (!host_.tokens.is(first + i, device_.tokens[device_first + i].text)) return false;
    }
    return true;
  }

  /// Nothing if the heads differ in more than hints and the names of parameters.
  std::optional<std::vector<Renaming>> match_heads(const Function& function,
                                                   const Function& twin) const {
    const std::set<Index> names = parameter_names(host_, function);
    const std::set<Index> twins_names = parameter_names(device_, twin);
    std::vector<Renaming> renamings;
    Index i = function.first;
    Index j = twin.first;
    while (true) {
      i = host_.after_hints(i);
      j = device_.after_hints(j);
      if (i >= function.body || j >= twin.body) break;
      const bool same = host_.tokens.is(i, device_.tokens[j].text);
      const bool named = names.contains(i);
      if (!same && twins_names.contains(j)) {
        const auto is_taken = [&](Index name) {
          return host_.tokens.is(name, device_.tokens[j].text);
        };
        if (std::ranges::any_of(names, is_taken)) return std::nullopt;
        renamings.push_back({i, named, j++});
        if (named) ++i;
      } else if (same || named) {
        ++i;
        if (same) ++j;
      } else {
        return std::nullopt;
      }
    }
    const bool initializers_may_use_them = !renamings.empty() && twin.initializers != no_token;
    if (i != function.body || j != twin.body || initializers_may_use_them) return std::nullopt;
    return renamings;
  }

  static void pair(Piece& one, Piece& other) {
    one.twin = &other;
    other.twin = &one;
  }

  void pair_by_origin() {
    std::map<std::pair<Origin, bool>, Piece*> in_host;
    for (Piece& piece : host_.pieces) in_host[{piece.origin, piece.function != nullptr}] = &piece;
    for (Piece& piece : device_.pieces) {
      const auto found = in_host.find({piece.origin, piece.function != nullptr});
      if (found == in_host.end()) continue;
      Piece& twin = *found->second;
      pair(piece, twin);
      if (piece.function == nullptr && !are_same(twin.first, twin.last, piece.first, piece.last)) {
        device_.tokens.fail(piece.first,
                            "this declaration depends on __CUDA_ARCH__, but on the CPU executor "
                            "the host and the kernels share it; move it into the device functions "
                            "that use it");
      }
    }
  }

  /// A function may have a definition in each arm of an #if.
  void pair_arms() {
    std::map<std::string_view, std::vector<Piece*>> alone;
    for (Piece& piece : device_.pieces) {
      if (piece.twin == nullptr && piece.function != nullptr && !piece.function->name.empty())
        alone[piece.function->name].push_back(&piece);
    }
    for (Piece& piece : host_.pieces) {
      const Function* function = piece.function;
      if (piece.twin != nullptr || function == nullptr || host_.is_device_only(*function)) continue;
      for (Piece* other : alone[function->name]) {
        if (other->twin != nullptr || !match_heads(*function, *other->function) ||
            scope_of(host_, piece.first) != scope_of(device_, other->first))
          continue;
        pair(piece, *other);
        other_arms_[function] = other->function;
        break;
      }
    }
  }

  void merge_functions() {
    Index done = 0;
    for (const auto& [origin, function] : host_.functions) {
      if (function->body < done) continue;
      const Index last = host_.last_of(*function);
      const Function* twin = twin_of(origin, *function);
      if (twin == nullptr) {
        if (function->outer || function->form == Function::Form::lambda ||
            !host_.is_device_only(*function))
          continue;
        edits_.replace(host_.span(function->first, last), host_.marker(last));
      } else if (are_same(function->first, last, twin->first, device_.last_of(*twin))) {
        // Nor can the lambdas in it differ.
      } else if (host_.is_device_only(*function)) {
        require_same_for_host(*function, *twin);
        edits_.replace(host_.span(function->first, last),
                       device_.excerpt(twin->first, device_.last_of(*twin)) + host_.marker(last));
      } else if (device_.may_run_on_device(*twin) || host_.may_run_on_device(*function)) {
        give_both_bodies(*function, *twin);
      } else {
        refuse_sided_locals(*function, *twin);
        continue;  // Host code, which may have a lambda for the device in it.
      }
      done = last;
    }
  }

  const Function* twin_of(const Origin& origin, const Function& function) const {
    if (const auto found = other_arms_.find(&function); found != other_arms_.end())
      return found->second;
    const auto found = device_.function_at.find(origin);
    return found != device_.function_at.end() ? found->second : nullptr;
  }

  [[noreturn]] void refuse_head(const Function& function, std::string_view part) const {
    host_.tokens.fail(
        function.first,
        fmt::format("the {} of {} depend on __CUDA_ARCH__, but on the CPU executor the host and "
                    "the kernels share them; test __CUDA_ARCH__ inside a function's body",
                    part,
                    function.name.empty() ? "this lambda" : fmt::format("`{}`", function.name)));
  }

  /// The host evaluates a kernel's default arguments and a lambda's captures.
  void require_same_for_host(const Function& function, const Function& twin) const {
    if (!function.kernel && function.form != Function::Form::lambda) return;
    const Index open = function.kernel ? function.parameters : function.first;
    const Index twins_open = function.kernel ? twin.parameters : twin.first;
    const Index close = host_.tokens[open].partner;
    const bool evaluates = host_.span(open, close).find('=') != std::string_view::npos;
    if (evaluates && !are_same(open, close, twins_open, device_.tokens[twins_open].partner))
      refuse_head(function, function.kernel ? "parameters" : "captures");
  }

  void give_both_bodies(const Function& function, const Function& twin) {
    const auto renamings = match_heads(function, twin);
    if (!renamings) {
      refuse_head(function, std::max(function.initializers, twin.initializers) != no_token
                                ? "initializers or parameters"
                                : "parameters or result");
    }
    const Index last = host_.last_of(function);
    if (renamings->empty() && are_same(function.body, last, twin.body, device_.last_of(twin)))
      return;
    std::string aliases;
    for (const Renaming& renaming : *renamings) {
      std::string name(host_.tokens[renaming.host].text);
      if (!renaming.has_name) {
        name = fmt::format("belfry_parameter_{}", renaming.host - function.first);
        edits_.insert_before(host_.tokens[renaming.host].text, fmt::format(" {} ", name));
      }
      aliases += fmt::format("[[maybe_unused]] auto& {} = {}; ",
                             device_.tokens[renaming.device].text, name);
    }
    // A constant has one value for both sides, so the compiler must not fold such a call.
    const bool is_constexpr = host_.head_has(function, "constexpr");
    if (is_constexpr) sided_constexpr_.insert(function.name);
    edits_.insert_before(
        host_.tokens[function.body].text,
        fmt::format("{{ if (::belfry::hal::executor::{}()) {{ {}{} }} else {}",
                    is_constexpr ? "a_constant_cannot_depend_on_cuda_arch" : "in_kernel", aliases,
                    body_with_own_labels(device_, twin), host_.marker(function.body)));
    edits_.insert_after(host_.tokens[last].text, "}");
  }

  /// A device lambda sees the constants and types of the host function that it is in.
  void refuse_sided_locals(const Function& function, const Function& twin) const {
    const Tokens& tokens = device_.tokens;
    const Range body = positions::inside(tokens, twin.body);
    Names used;
    for (const auto& [origin, inner] : device_.functions) {
      if (!inner->device || !body.holds(inner->body)) continue;
      for (Index i = inner->first; i < device_.last_of(*inner); ++i) used.insert(tokens[i].text);
    }
    for (Index i = body.first; i < body.end && !used.empty(); ++i) {
      if (tokens.is(i, "__belfry_device__")) {
        while (i < body.end && !tokens.is_any(i, "{ ;")) i = tokens.skip(i);
        i = tokens.skip(i) - 1;
      }
      if (!tokens.is_any(i, "const constexpr using typedef enum")) continue;
      Index end = i;
      while (end < body.end && !tokens.is(end, ";") && !tokens.closes(end)) end = tokens.skip(end);
      if (device_.span(i, end).find("__belfry_device__") != std::string_view::npos) continue;
      for (const Index name : declared_names(device_, {i, end + 1})) {
        if (!used.contains(tokens[name].text) || host_has(function, i, end)) continue;
        tokens.fail(name, fmt::format("`{}` depends on __CUDA_ARCH__, but on the CPU executor the "
                                      "host function and its device lambda share it; move it into "
                                      "the lambda",
                                      tokens[name].text));
      }
    }
  }

  bool host_has(const Function& function, Index device_first, Index device_last) const {
    for (Index i = function.body; i < host_.last_of(function); ++i) {
      if (are_same(i, i + device_last - device_first, device_first, device_last)) return true;
    }
    return false;
  }

  /// Here the host initializes the variables that kernels read.
  void refuse_sided_initializers() const {
    if (sided_constexpr_.empty()) return;
    const Tokens& tokens = host_.tokens;
    bool for_kernels = false;
    bool in_initializer = false;
    for (const Piece& piece : host_.pieces) {
      if (piece.function != nullptr) for_kernels = in_initializer = false;
      for (Index i = piece.first; piece.function == nullptr && i <= piece.last; ++i) {
        if (tokens.is(i, ";")) for_kernels = in_initializer = false;
        for_kernels |= tokens.is_any(i, "__belfry_device__ __belfry_constant__ const");
        in_initializer |= for_kernels && tokens.is_any(i, "= {");
        if (!in_initializer || !tokens.is_any(i + 1, "( <") ||
            !sided_constexpr_.contains(tokens[i].text))
          continue;
        tokens.fail(i,
                    fmt::format("`{}` depends on __CUDA_ARCH__, but on the CPU executor the host "
                                "initializes this variable; call it in the kernel instead",
                                tokens[i].text));
      }
    }
  }

  /// What only the device's pass has goes after the last piece that both have.
  void add_device_declarations() {
    Index shared = 0;
    Index copied_group_end = no_token;
    for (const Piece& piece : device_.pieces) {
      if (piece.twin == nullptr) {
        edits_.insert_between(host_.tokens[shared].text,
                              device_.excerpt(piece.first, piece.last) + host_.marker(shared));
        for (Index i = piece.first; i <= piece.last; ++i)
          copied_group_end = std::max(copied_group_end, device_.tokens[i].partner);
      } else if (piece.twin->origin == piece.origin) {
        shared = piece.twin->last;
      } else if (piece.first > copied_group_end) {
        shared = std::max(shared, piece.twin->last);
      }
    }
  }

  Pass& host_;
  Pass& device_;
  Edits edits_;
  /// For a host's function, the device's definition of it on other lines.
  std::map<const Function*, const Function*> other_arms_;
  /// The constexpr functions whose bodies differ.
  Names sided_constexpr_;
};

}  // namespace

std::string merge_passes(std::string_view host, std::string_view device,
                         const std::vector<std::string>& own_directories) {
  Pass host_pass(host, own_directories);
  Pass device_pass(device, own_directories);
  return Merger(host_pass, device_pass).run();
}

}  // namespace belfry::cli::driver::cuda

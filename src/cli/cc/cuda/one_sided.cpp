#include "src/cli/cc/cuda/one_sided.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "src/cli/cc/cuda/survey.hpp"

namespace belfry::cli::driver::cuda {
namespace {

bool has_any(const Tokens& tokens, Range range, std::string_view words) {
  for (Index i = range.first; i < range.end; ++i) {
    if (tokens.is_any(i, words)) return true;
  }
  return false;
}

bool opens_namespace(const Pass& pass, Index brace) {
  return has_any(pass.tokens, pass.head_of(brace), "namespace") ||
         pass.tokens.is(brace - 2, "extern");
}

/// The name at `i`, with the symbol if it is an operator's.
std::string key_at(const Tokens& tokens, Index i) {
  std::string key(tokens[i].text);
  return key == "operator" ? key.append(tokens[i + 1].text) : key;
}

bool seems_declared(const Tokens& tokens, Index i) {
  if (!tokens.is_name(i) || positions::is_specifier(tokens, i) ||
      positions::takes_unevaluated_operand(tokens, i) || tokens.is_any(i - 1, ". ->") ||
      tokens.is_any(i, "public protected private override final explicit")) {
    return false;
  }
  return tokens.is(i, "operator") || tokens.is_any(i + 1, "( [ { } = , ; : final");
}

/// The names that the code of one pass can use, and those that it does.
struct Vocabulary {
  Vocabulary(const Pass& pass, bool of_device) {
    const Tokens& tokens = pass.tokens;
    const auto is_users = [&](Index i) {
      return !pass.own[tokens[i].file] && !tokens.files()[tokens[i].file].system_header;
    };
    for (const auto& [origin, function] : pass.functions) {
      const bool runs =
          of_device ? pass.may_run_on_device(*function) : !pass.is_device_only(*function);
      // A library's template may call the program's overloads.
      if (runs && (is_users(function->body) || function->device)) add_uses(pass, *function);
    }
    for (const Piece& piece : pass.pieces) {
      const Index end = piece.function != nullptr ? piece.function->body : piece.last + 1;
      for (Index i = piece.first; i < end; i = tokens.is(i, "(") ? tokens.skip(i) : i + 1) {
        const bool declares = seems_declared(tokens, i);
        if (declares) visible.insert(key_at(tokens, i));
        const bool follows_type = tokens.is_name(i - 1) || tokens.is_any(i - 1, "* & >");
        if (piece.function == nullptr && is_users(i) && !(declares && follows_type))
          used.insert(key_at(tokens, i));
      }
    }
  }

  /// Leaves out the function's own variables, which hide whatever else has their names.
  void add_uses(const Pass& pass, const Function& function) {
    const Tokens& tokens = pass.tokens;
    const Index last = pass.last_of(function);
    std::map<std::string_view, Index> hidden_until;
    for (Index i = function.first; i <= last; ++i) {
      if (!tokens.is_identifier(i) || i < hidden_until[tokens[i].text]) continue;
      const bool follows_type = tokens.is_name(i - 1) || (tokens.is_any(i - 1, "* &") &&
                                                          positions::is_specifier(tokens, i - 2));
      if (!follows_type || tokens.is(i - 1, "new") || !tokens.is_any(i + 1, "= , ; ) [")) {
        used.insert(key_at(tokens, i));
        continue;
      }
      // A parameter, or a loop's variable, lasts through the braces that follow.
      const Index close = i < function.body ? last : tokens[pass.enclosing(i)].partner;
      const bool heads_block = tokens.is(close, ")") && tokens.is(close + 1, "{");
      hidden_until[tokens[i].text] = heads_block ? tokens[close + 1].partner : close;
    }
  }

  std::set<std::string> visible;
  std::set<std::string> used;
};

class OneSide {
 public:
  OneSide(const Pass& pass, const Pass& other, bool is_host)
      : pass_(pass), tokens_(pass.tokens), other_(other), is_host_(is_host) {}

  void check() {
    const auto is_left_out = [&](const Piece& piece) { return !is_at_issue(piece); };
    for (auto first = pass_.pieces.begin(); first != pass_.pieces.end();) {
      const auto end = std::find_if(first, pass_.pieces.end(), is_left_out);
      if (end != first) check_run({first, end});
      first = end == first ? end + 1 : end;
    }
  }

 private:
  bool is_at_issue(const Piece& piece) {
    const std::uint32_t number = tokens_[piece.first].file;
    const bool is_shared = piece.twin != nullptr && piece.twin->origin == piece.origin;
    if (is_shared || pass_.own[number]) return false;
    const SourceFile& file = tokens_.files()[number];
    if (!file.system_header) return true;
    // A library that only one pass includes, such as <iostream>, was not written to differ.
    const auto [entry, is_new] = tests_architecture_.try_emplace(number);
    if (is_new) entry->second = file_tests_architecture(file.path);
    return entry->second;
  }

  void check_run(std::span<const Piece> run) {
    const Range range{run.front().first, run.back().last + 1};
    if (is_only_qualifiers(range)) return;
    const Index scope = pass_.enclosing(range.first);
    if (!is_whole(range, scope)) {
      tokens_.fail(range.first,
                   "this part of a declaration depends on __CUDA_ARCH__, but on the CPU executor "
                   "the host and the kernels share the declaration; move it into the device "
                   "functions that use it");
    }
    const bool in_class = scope != no_token && !opens_namespace(pass_, scope);
    check_declarations(range, run, in_class);
  }

  bool is_only_qualifiers(Range range) const {
    Index i = range.first;
    while ((i = pass_.after_hints(i)) < range.end && tokens_.is(i, "__belfry_constant__")) ++i;
    return i >= range.end;
  }

  bool is_whole(Range range, Index scope) const {
    const auto is_boundary = [&](Index i) {
      if (i < 0 || tokens_.is_any(i, "; { }")) return true;
      return tokens_.is(i, ":") && tokens_.is_any(i - 1, "public protected private");
    };
    if (scope != no_token && (!tokens_.is(scope, "{") || tokens_.is_any(scope - 1, "= , { ]")))
      return false;
    Index i = range.first;
    while (i < range.end && !tokens_.closes(i)) i = tokens_.skip(i);
    return i == range.end && is_boundary(range.first - 1) && is_boundary(range.end - 1);
  }

  void check_declarations(Range range, std::span<const Piece> run, bool in_class) {
    for (Index first = range.first; first < range.end;) {
      const auto piece = std::ranges::lower_bound(run, first, {}, &Piece::first);
      if (piece != run.end() && piece->first == first && piece->function != nullptr) {
        if (piece->twin == nullptr && !replaces_device_code(*piece->function))
          check_names({first, piece->function->body + 1});
        first = piece->last + 1;
        continue;
      }
      if (tokens_.is(first + 1, ":")) {  // An access specifier.
        first += 2;
        continue;
      }
      Index end = first;
      while (end < range.end && !tokens_.is(end, ";") &&
             !(tokens_.is(end, "{") && opens_namespace(pass_, end))) {
        end = tokens_.skip(end);
      }
      if (tokens_.is(end, "{")) {
        check_declarations(positions::inside(tokens_, end), run, /*in_class=*/false);
      } else if (end > first) {
        check_declaration({first, end + 1}, in_class);
      }
      first = tokens_.skip(end);
    }
  }

  /// The host's text loses a device function that only it has. The device's may take its place.
  bool replaces_device_code(const Function& function) const {
    if (!pass_.is_device_only(function)) return false;
    return is_host_ || std::ranges::any_of(other_.pieces, [&](const Piece& piece) {
             return piece.twin == nullptr && piece.function != nullptr &&
                    piece.function->name == function.name && other_.is_device_only(*piece.function);
           });
  }

  void check_declaration(Range range, bool in_class) {
    if (tokens_.is(range.first, "static_assert")) return;
    if (tokens_.is(range.first, "using")) {
      // Both sides have the same standard library here.
      if (tokens_.is(range.first + 1, "std") || tokens_.is(range.first + 2, "std")) return;
      if (tokens_.is(range.first + 1, "namespace")) refuse(range.end - 2, "is used");
    }
    if (in_class && is_data_member(range)) {
      const std::vector<Index> names = declared_names(pass_, range);
      refuse(names.empty() ? range.first : names.front(), "is a member");
    }
    check_names(range);
  }

  bool is_data_member(Range range) const {
    if (tokens_.is(range.end - 2, "}") && tokens_.is_any(range.first, "struct class enum"))
      return false;
    for (Index i = range.first; i < range.end && !tokens_.is(i, "="); i = tokens_.skip(i)) {
      if (tokens_.is_any(i, "using typedef friend static template operator")) return false;
      if (tokens_.is(i, "(") && !positions::takes_unevaluated_operand(tokens_, i - 1) &&
          !tokens_.is(i + 1, "*"))
        return false;
    }
    return true;
  }

  void check_names(Range range) {
    // No kernel has a stream to pass.
    if (is_host_ && has_any(tokens_, range, "ostream istream basic_ostream basic_istream")) return;
    if (!others_) others_.emplace(other_, /*of_device=*/is_host_);
    for (const Index name : declared_names(pass_, range)) {
      const std::string key = key_at(tokens_, name);
      if (others_->visible.contains(key) && others_->used.contains(key))
        refuse(name, "has this declaration");
    }
  }

  [[noreturn]] void refuse(Index name, std::string_view what) const {
    tokens_.fail(name,
                 fmt::format("`{}` {} only {} __CUDA_ARCH__, but on the CPU executor the host "
                             "and the kernels share declarations; give it a name of its own, "
                             "or test __CUDA_ARCH__ inside a function's body",
                             key_at(tokens_, name), what, is_host_ ? "without" : "with"));
  }

  const Pass& pass_;
  const Tokens& tokens_;
  const Pass& other_;
  bool is_host_;
  std::optional<Vocabulary> others_;
  std::map<std::uint32_t, bool> tests_architecture_;  ///< By file.
};

}  // namespace

std::vector<Index> declared_names(const Pass& pass, Range range) {
  const Tokens& tokens = pass.tokens;
  const bool is_template = tokens.is(range.first, "template");
  const bool may_be_qualified =
      tokens.is(range.first, "using") || (is_template && tokens.is(range.first + 2, ">"));
  std::vector<Index> names;
  bool in_initializer = false;
  for (Index i = range.first; i < range.end; i = tokens.skip(i)) {
    if (tokens.is_any(i, "= : , ;")) in_initializer = tokens.is_any(i, "= :");
    if (tokens.is(i, "{") && has_any(tokens, {range.first, i}, "enum") &&
        !has_any(tokens, {range.first, i}, "class struct")) {
      for (const Index name : declared_names(pass, positions::inside(tokens, i)))
        names.push_back(name);
    }
    const Index name = i;
    bool declares = seems_declared(tokens, name);
    if (tokens.is(i + 1, "<") && tokens.is_identifier(i) && !tokens.is(i, "operator")) {
      i = std::max(i, positions::angle_end(tokens, i + 1, range.end));
      // A specialization.
      declares = is_template && name != range.first && tokens.is_any(i + 1, "( { : = ;");
    }
    // A qualified name was declared before, so it adds nothing to what a lookup finds.
    const bool is_qualified = tokens.is(name - 1, "::") && !may_be_qualified && i == name;
    if (declares && !in_initializer && !is_qualified) names.push_back(name);
    if (declares && !in_initializer && (tokens.is(i + 1, "(") || tokens.is(name, "operator")))
      break;
  }
  return names;
}

void refuse_one_sided_meanings(const Pass& host, const Pass& device) {
  OneSide(host, device, /*is_host=*/true).check();
  OneSide(device, host, /*is_host=*/false).check();
}

}  // namespace belfry::cli::driver::cuda

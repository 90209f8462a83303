// A __shared__ declaration becomes a type, which keys the block's storage, and each of its names
// becomes a reference into that storage, which a debugger can print.
//
// A reference will not do at namespace scope, in a lambda (which would copy it or fail to capture
// it), or where a jump passes it. There the name becomes an empty static stand-in, and each use
// becomes shared_use(name, 0), which gives the storage for a stand-in and anything else unchanged.
// So the compiler still does all name lookup, and a wrong guess here about what is a use is a
// compile error, never the wrong variable.
#include "src/cli/cc/shared_memory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "src/cli/cc/shared_declaration.hpp"

namespace belfry::cli::driver {
namespace {

constexpr std::string_view shared_use_definition =
    "namespace belfry { namespace hal { namespace executor { "
    "template <class T> auto shared_use(T&& name, int) -> decltype(name.belfry_storage()) "
    "{ return name.belfry_storage(); } "
    "template <class T> constexpr T&& shared_use(T&& other, long) "
    "{ return static_cast<T&&>(other); } } } } ";

constexpr std::string_view type_keywords =
    "void bool char short int long float double signed unsigned auto const volatile";

/// How far to the left of a name its type or qualifier is looked for. The bound keeps time linear.
constexpr Index look_back = 64;

struct Variable {
  Index name = no_token;
  /// An expression for its memory.
  std::string storage;
  Index semicolon = no_token;
  bool stand_in = false;
  /// The first and last token of each possibly qualified mention.
  std::vector<std::pair<Index, Index>> uses;
};

/// A bracketed group, or the whole text.
struct Group {
  Index open = no_token;
  bool namespace_scope = false;
  /// It holds parameters, captures or structured bindings, which declare names.
  bool parameters = false;
  /// The `{` of the innermost lambda or class around it.
  Index closure = no_token;
  Index last_case = no_token;
  /// The `{` that will open the body of a lambda or class whose head has been seen.
  Index next_closure = no_token;
  std::vector<std::size_t> variables;
};

class SharedMemory {
 public:
  SharedMemory(const Tokens& tokens, Edits& edits) : tokens_(tokens), edits_(edits) {}

  void run() {
    groups_.emplace_back().namespace_scope = true;
    for (Index i = 0; i < tokens_.size(); ++i) {
      if (tokens_.opens(i)) {
        enter(i);
      } else if (tokens_.closes(i)) {
        leave();
      } else if (tokens_.is(i, shared_marker)) {
        if (i > declaration_end_) declare(i);
      } else if (tokens_.is_identifier(i)) {
        identifier(i);
      }
    }
    emit();
  }

 private:
  bool opens_namespace(Index brace) const {
    if (tokens_.is(brace - 2, "extern")) return true;
    for (Index i = brace - 1; i >= 0 && !tokens_.is_any(i, "; { }"); --i) {
      if (tokens_.is(i, "namespace")) return true;
      if (tokens_.closes(i)) i = tokens_[i].partner;
    }
    return false;
  }

  bool opens_bindings(Index i) const {
    if (!tokens_.is(i, "[")) return false;
    while (tokens_.is(i - 1, "&")) --i;
    return tokens_.is(i - 1, "auto");
  }

  bool opens_lambda(Index i) const {
    return tokens_.is(i, "[") && !tokens_.is(i + 1, "[") && !tokens_.is_name(i - 1) &&
           !tokens_.is_any(i - 1, "] [") &&
           tokens_.is_any(tokens_.skip(i), "( { < -> mutable __belfry_device__");
  }

  /// The `{` that follows the head of a lambda or class, or no_token.
  Index body_after(Index head) const {
    Index i = tokens_.skip(head);
    for (Index steps = 0; steps < look_back && !tokens_.is(i, ";") && !tokens_.closes(i); ++steps) {
      if (tokens_.is(i, "{")) return i;
      i = tokens_.skip(i);
    }
    return no_token;
  }

  void enter(Index open) {
    Group& outer = groups_.back();
    Group group;
    group.open = open;
    group.closure = open == outer.next_closure ? open : outer.closure;
    if (tokens_.is(open, "{")) {
      group.namespace_scope = outer.namespace_scope && opens_namespace(open);
    } else if (opens_bindings(open)) {
      group.parameters = true;
    } else if (opens_lambda(open)) {
      outer.next_closure = body_after(open);
      group.parameters = true;
    } else if (tokens_.is(open, "(")) {
      group.parameters = outer.namespace_scope ||
                         (!tokens_.is_any(open - 1, "if while for switch constexpr") &&
                          tokens_.is_any(tokens_.skip(open), "{ const noexcept mutable override"));
    }
    groups_.push_back(std::move(group));
  }

  void leave() {
    const Group& group = groups_.back();
    // Qualified names and using-directives reach into a namespace after its end.
    if (!group.namespace_scope) {
      for (const std::size_t number : group.variables) {
        Variable& variable = variables_[number];
        if (std::max(group.last_case, last_label_) > variable.name) variable.stand_in = true;
        visible_[tokens_[variable.name].text].pop_back();
      }
    }
    groups_.pop_back();
  }

  /// Local types are told apart by their function, whatever the translation unit. One at namespace
  /// scope must be the same type wherever its header is included, and no other declaration's.
  std::string type_name(const SharedDeclaration& declaration) const {
    const Token& name = tokens_[declaration.names.front()];
    std::uint64_t hash = 0xcbf29ce484222325;  // FNV-1a.
    const auto mix = [&](std::string_view text) {
      for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
    };
    for (Index i = declaration.first; i < declaration.semicolon; ++i) mix(tokens_[i].text);
    if (groups_.back().namespace_scope) {
      std::string_view path = tokens_.files()[name.file].path;
      path.remove_prefix(path.size() - std::min<std::size_t>(path.size(), 255));
      mix(path.substr(path.rfind('/') + 1));
    }
    return fmt::format("belfry_shared_{:x}", hash);
  }

  bool already_declared_here(Index name) {
    const std::vector<std::size_t>& same_name = visible_[tokens_[name].text];
    return !same_name.empty() &&
           std::ranges::binary_search(groups_.back().variables, same_name.back());
  }

  void declare(Index marker) {
    const SharedDeclaration declaration = parse_shared_declaration(tokens_, marker);
    Group& group = groups_.back();
    if (declaration.first <= declaration_end_) {
      tokens_.fail(marker, "one __shared__ declaration is inside another; separate them");
    }
    declaration_end_ = declaration.semicolon;
    for (const Index i : declaration.dropped) edits_.blank(tokens_[i].text);

    const std::string type = type_name(declaration);
    edits_.insert_before(tokens_[declaration.first].text,
                         declaration.dynamic ? "typedef " : fmt::format("struct {} {{ ", type));
    if (!declaration.dynamic) edits_.insert_after(tokens_[declaration.semicolon].text, " };");

    for (const Index name : declaration.names) {
      const std::string_view text = tokens_[name].text;
      Variable variable;
      variable.name = name;
      variable.semicolon = declaration.semicolon;
      variable.stand_in = group.namespace_scope;
      if (declaration.dynamic) {
        edits_.insert_before(text, "belfry_shared_");
        if (already_declared_here(name)) continue;  // An extern declaration may be repeated.
        variable.storage =
            fmt::format("::belfry::hal::executor::dynamic_shared<belfry_shared_{}>()", text);
      } else {
        variable.storage =
            fmt::format("::belfry::hal::executor::block_shared<{0}, {1}, decltype({0}::{2})>()",
                        type, name - declaration.first, text);
      }
      group.variables.push_back(variables_.size());
      visible_[text].push_back(variables_.size());
      variables_.push_back(std::move(variable));
    }
  }

  void identifier(Index i) {
    Group& group = groups_.back();
    if (tokens_.is(i, "case") || (tokens_.is(i, "default") && tokens_.is(i + 1, ":"))) {
      group.last_case = i;
    } else if (tokens_.is(i + 1, ":") && tokens_.is_any(i - 1, "; { }")) {
      last_label_ = i;
      return;
    } else if (!group.namespace_scope && tokens_.is_any(i, "struct class union")) {
      group.next_closure = body_after(i);
    }

    const auto found = visible_.find(tokens_[i].text);
    if (found == visible_.end() || found->second.empty()) return;
    Variable& variable = variables_[found->second.back()];
    if (i <= declaration_end_ && !tokens_.is(i - 2, "sizeof")) return;
    if (tokens_.files()[tokens_[i].file].system_header &&
        tokens_[i].file != tokens_[variable.name].file) {
      return;
    }
    const Index first = qualified_start(i);
    if (!is_use(first, i)) return;
    variable.uses.emplace_back(first, i);
    if (group.closure > variable.name) variable.stand_in = true;
  }

  /// The first token of the qualified name that ends at `last`.
  Index qualified_start(Index last) const {
    const Index floor = std::max<Index>(last - look_back, 0);
    for (Index i = last; i >= floor; i -= 2) {
      if (tokens_.is(i, ">")) i = tokens_.template_start(i, floor) - 1;
      if (!tokens_.is_name(i)) break;
      if (!tokens_.is(i - 1, "::")) return i;
      if (!tokens_.is_name(i - 2) && !tokens_.is(i - 2, ">")) return i - 1;
    }
    return no_token;
  }

  /// False in a braced initializer, which has no semicolon.
  bool is_in_statement(Index i) const {
    for (Index steps = 0; steps < look_back && !tokens_.closes(i); ++steps, i = tokens_.skip(i)) {
      if (tokens_.is_any(i, "; =")) return true;
    }
    return false;
  }

  /// Whether what stands before token `i` is a type, so that `i` starts a declarator.
  bool follows_type(Index i) const {
    Index last = i - 1;
    while (last > i - look_back && tokens_.is_any(last, "* & ...")) --last;
    if (last == i - 1 && tokens_.is_name(last)) return true;
    if (tokens_.is_any(last, type_keywords)) return true;
    if (tokens_.is(last, "(") && last < i - 1) return tokens_.is_any(last - 1, type_keywords);
    // `T * name` could be a product, but nobody computes one as a statement.
    const Index first = qualified_start(last);
    if (first == no_token || (tokens_.is(first - 1, "{") && !is_in_statement(i))) return false;
    return tokens_.is_any(first - 1, "; { } const static constexpr typename struct") ||
           (tokens_.is(first - 1, "(") && tokens_.is(first - 2, "for")) ||
           (tokens_.is_any(first - 1, "( ,") && groups_.back().parameters);
  }

  /// Whether token `i` follows the comma in a statement such as `int a, name;`.
  bool continues_declaration(Index i) const {
    if (tokens_.is(i - 1, "*")) --i;
    if (!tokens_.is(i - 1, ",") || tokens_.is_any(groups_.back().open, "( [")) return false;
    for (Index j = i - 2, steps = 0; steps < look_back && !tokens_.is_any(j, "; { }"); ++steps) {
      if (tokens_.is_identifier(j) && follows_type(j) && tokens_.is_any(j + 1, "= , ["))
        return true;
      j = (tokens_.closes(j) ? tokens_[j].partner : j) - 1;
    }
    return false;
  }

  bool is_use(Index first, Index last) const {
    if (first == no_token || tokens_.is_any(first - 1, ". ->")) return false;
    if (tokens_.is_any(last + 1, "( { ::") || tokens_.is_name(last + 1)) return false;
    if (tokens_.is(first - 2, "decltype") && tokens_.is(last + 1, ")")) return true;
    const bool captured = groups_.back().parameters && tokens_.is(groups_.back().open, "[") &&
                          tokens_.is_any(first - (tokens_.is(first - 1, "&") ? 2 : 1), "[ ,");
    return !captured && !follows_type(first) && !continues_declaration(first);
  }

  void emit() {
    if (std::ranges::any_of(variables_, &Variable::stand_in)) {
      edits_.prepend(tokens_[0].text, std::string(shared_use_definition));
    }
    for (const Variable& variable : variables_) {
      edits_.insert_after(
          tokens_[variable.semicolon].text,
          variable.stand_in
              ? fmt::format(
                    " struct belfry_name_{0} {{ static auto& belfry_storage() {{ return "
                    "{1}; }} }}; [[maybe_unused]] static constexpr belfry_name_{0} {0}{{}};",
                    tokens_[variable.name].text, variable.storage)
              : fmt::format(" [[maybe_unused]] auto& {} = {};", tokens_[variable.name].text,
                            variable.storage));
    }
    for (const Variable& variable : variables_) {
      if (!variable.stand_in) continue;
      for (const auto& [first, last] : variable.uses) {
        edits_.insert_before(tokens_[first].text, " ::belfry::hal::executor::shared_use(");
        edits_.insert_after(tokens_[last].text, ", 0)");
      }
    }
  }

  const Tokens& tokens_;
  Edits& edits_;
  std::vector<Group> groups_;
  std::vector<Variable> variables_;
  /// For each name, the variables that have it, innermost last.
  std::unordered_map<std::string_view, std::vector<std::size_t>> visible_;
  Index last_label_ = no_token;
  Index declaration_end_ = no_token;
};

}  // namespace

void rewrite_shared_memory(const Tokens& tokens, Edits& edits) {
  for (Index i = 0; i < tokens.size(); ++i) {
    if (tokens.is(i, shared_marker)) {
      SharedMemory(tokens, edits).run();
      return;
    }
  }
}

}  // namespace belfry::cli::driver

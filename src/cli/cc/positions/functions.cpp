#include "src/cli/cc/positions/functions.hpp"

#include <algorithm>

#include "src/cli/cc/positions/syntax.hpp"

namespace belfry::cli::driver::positions {
namespace {

/// How far a head's template arguments and a lambda's specifiers are read. It keeps time linear.
constexpr Index longest_head = 256;
constexpr int deepest_lambda = 64;

/// What a declaration has shown so far, in a namespace or a class.
struct Head {
  Index first = 0;
  Index parameters = no_token;
  Index name = no_token;
  Index class_name = no_token;
  Index initializers = no_token;
  /// Tokens before this one are template arguments or an operator's symbol.
  Index resume = 0;
  bool is_class = false;
  bool is_namespace = false;
  bool is_operator = false;
  bool has_initializer = false;
  bool kernel = false;
  bool device = false;
};

struct Scope {
  Index close = no_token;
  bool holds_declarations = false;
  /// Its end is the end of the declaration that it is part of.
  bool ends_declaration = false;
  std::string_view class_name;
  std::optional<std::size_t> function;
  Head head;
};

class FunctionFinder {
 public:
  FunctionFinder(const Tokens& tokens, const std::vector<bool>& skipped)
      : tokens_(tokens), skipped_(skipped) {}

  std::vector<Function> run() {
    scopes_.emplace_back().holds_declarations = true;
    for (Index i = 0; i < tokens_.size(); ++i) {
      if (i == scopes_.back().close) {
        const bool ends_declaration = scopes_.back().ends_declaration;
        scopes_.pop_back();
        if (ends_declaration) scopes_.back().head = {.first = i + 1};
        continue;
      }
      if (scopes_.back().holds_declarations) {
        read_head(i);
      } else if (tokens_.is_any(i, "struct class union")) {
        note_local_class(i);
      }
      if (tokens_.opens(i)) open(i);
    }
    return std::move(functions_);
  }

 private:
  void read_head(Index i) {
    Head& head = scopes_.back().head;
    if (tokens_.is(i, ";")) {
      if (head.device && head.parameters != no_token && !head.has_initializer) add(head, no_token);
      head = {.first = i + 1};
    } else if (tokens_.is_any(i, "__belfry_global__ __belfry_device__")) {
      if (head.has_initializer && !lambdas_.empty()) return;
      // An earlier `=` was in a template's head, whose end a comparison has hidden.
      if (head.has_initializer) head = {.first = head.first};
      head.kernel |= tokens_.is(i, "__belfry_global__");
      head.device = true;
    } else if (i < head.resume || head.has_initializer) {
      return;
    } else if (tokens_.is(i, "<") && tokens_.is_identifier(i - 1)) {
      const Index close = angle_end(tokens_, i, std::min(i + 4 * longest_head, tokens_.size()));
      head.resume = close + 1;
    } else if (tokens_.is(i, "(")) {
      const bool names_it = head.is_operator || !takes_unevaluated_operand(tokens_, i - 1);
      if (names_it && head.parameters == no_token) head.parameters = i;
    } else if (head.parameters != no_token) {
      if (tokens_.is(i, ":")) head.initializers = i;
      head.has_initializer = tokens_.is(i, "=");
    } else {
      read_before_parameters(head, i);
    }
  }

  void read_before_parameters(Head& head, Index i) const {
    if (tokens_.is(i, "operator")) {
      head.is_operator = true;
      head.name = i;
      head.resume = tokens_.skip(i + 1);
      while (tokens_[head.resume].kind == TokenKind::punctuator && !tokens_.opens(head.resume)) {
        ++head.resume;
      }
    } else if (tokens_.is(i, "=")) {
      head.has_initializer = true;
    } else if (tokens_.is_any(i, "struct class union")) {
      head.is_class = !tokens_.is(i - 1, "enum");
    } else if (tokens_.is(i, "namespace") || (tokens_.is(i, "extern") && tokens_.is(i + 2, "{"))) {
      head.is_namespace = true;
    } else if (tokens_.is(i, ":") && tokens_.is_any(i - 1, "public protected private")) {
      head = {.first = i + 1};
    } else if (tokens_.is_identifier(i) && !head.is_operator &&
               !takes_unevaluated_operand(tokens_, i)) {
      head.name = i;
      const bool qualifies = tokens_.is(i + 1, "::");
      if (head.is_class && head.class_name == no_token && !qualifies) head.class_name = i;
    }
  }

  void note_local_class(Index key) {
    for (Index i = key + 1;
         i < key + longest_head && !tokens_.is_any(i, "; = ) ,") && i < tokens_.size();
         i = tokens_.skip(i)) {
      if (!tokens_.is(i, "{")) continue;
      local_class_ = {.body = i, .name = key + 1};
      return;
    }
  }

  bool is_implicit(const Head& head) const {
    if (head.is_operator) return !tokens_.is(head.name + 1, "(");
    const std::string_view name = tokens_[head.name].text;
    if (tokens_.is(head.name - 1, "~") || name == scopes_.back().class_name) return true;
    if (!tokens_.is(head.name - 1, "::")) return false;
    Index qualifier = head.name - 2;
    if (tokens_.is(qualifier, ">")) qualifier = tokens_.template_start(qualifier, head.first) - 1;
    return tokens_.is(qualifier, name);
  }

  std::optional<std::size_t> add(Function function) {
    if (skipped_[tokens_[function.first].file]) return std::nullopt;
    function.outer = scopes_.back().function;
    if (function.outer) function.nesting = functions_[*function.outer].nesting + 1;
    if (function.nesting > deepest_lambda) {
      tokens_.fail(function.first,
                   "these lambdas nest too deeply for the CPU executor; make one a function");
    }
    functions_.push_back(function);
    return functions_.size() - 1;
  }

  std::optional<std::size_t> add(const Head& head, Index body) {
    return add({.form = is_implicit(head) ? Function::Form::implicit : Function::Form::named,
                .name = tokens_[head.name].text,
                .first = head.first,
                .parameters = head.parameters,
                .initializers = head.initializers,
                .body = body,
                .kernel = head.kernel,
                .device = head.device,
                .outer = {}});
  }

  Function lambda_at(Index first, Index body) const {
    Function lambda;
    lambda.form = Function::Form::lambda;
    lambda.first = first;
    lambda.body = body;
    for (Index i = first; i < body; i = tokens_.skip(i)) {
      lambda.device |= tokens_.is(i, "__belfry_device__");
    }
    return lambda;
  }

  void open(Index i) {
    const Scope& outer = scopes_.back();
    const Head& head = outer.head;
    Scope scope;
    scope.close = tokens_[i].partner;
    scope.function = outer.function;
    scope.head.first = i + 1;
    if (const Index body = lambda_body(tokens_, i); body != no_token) {
      lambdas_.push_back(lambda_at(i, body));
    } else if (!tokens_.is(i, "{") || opens_requirements(tokens_, i)) {
      // No declarations or statements are directly inside.
    } else if (!lambdas_.empty() && lambdas_.back().body == i) {
      scope.function = add(lambdas_.back());
      lambdas_.pop_back();
    } else if (i == local_class_.body) {
      scope.holds_declarations = true;
      scope.class_name = tokens_[local_class_.name].text;
    } else if (is_statement_expression(tokens_, i - 1) && outer.function) {
      Function block = lambda_at(i, i);
      block.form = Function::Form::statement_expression;
      scope.function = add(block);
    } else if (outer.holds_declarations && !head.has_initializer && i >= head.resume) {
      const bool initializes_member =
          head.initializers != no_token && (tokens_.is_identifier(i - 1) || tokens_.is(i - 1, ">"));
      if (head.parameters != no_token && !initializes_member) {
        scope.function = add(head, i);
        scope.ends_declaration = true;
      } else if (head.parameters == no_token && (head.is_class || head.is_namespace)) {
        scope.holds_declarations = true;
        scope.ends_declaration = head.is_namespace;
        scope.class_name = tokens_[head.class_name].text;
      }
    }
    scopes_.push_back(scope);
  }

  struct LocalClass {
    Index body = no_token;
    Index name = no_token;
  };

  const Tokens& tokens_;
  const std::vector<bool>& skipped_;
  std::vector<Scope> scopes_;
  /// Those whose captures have been seen, and whose bodies have not.
  std::vector<Function> lambdas_;
  LocalClass local_class_;
  std::vector<Function> functions_;
};

}  // namespace

Index lambda_body(const Tokens& tokens, Index i) {
  if (!tokens.is(i, "[") || !tokens.opens(i) || tokens.is(i + 1, "[") || tokens.is(i - 1, "[")) {
    return no_token;
  }
  if (tokens.is_name(i - 1) || tokens.is_any(i - 1, "] delete")) return no_token;
  Index at = tokens.skip(i);
  if (tokens.is(at, "<"))
    at = angle_end(tokens, at, std::min(at + longest_head, tokens.size())) + 1;
  while (tokens.is_any(at, "__belfry_device__ __attribute__ mutable constexpr noexcept static") ||
         tokens.is(at, "(") || (tokens.is(at, "[") && tokens.is(at + 1, "["))) {
    at = tokens.skip(at);
  }
  if (tokens.is_any(at, "-> requires")) {
    const Index limit = std::min(at + longest_head, tokens.size());
    while (at < limit && !tokens.is_any(at, "{ ;") && !tokens.closes(at)) at = tokens.skip(at);
  }
  if (at <= i || !tokens.is(at, "{") || !tokens.opens(at)) return no_token;
  // These braces could also initialize an array, as in `new T*[n]{a, b}`.
  const Index last = tokens[at].partner - 1;
  return last == at || tokens.is_any(last, "; }") ? at : no_token;
}

std::vector<Function> find_functions(const Tokens& tokens, const std::vector<bool>& skipped) {
  return FunctionFinder(tokens, skipped).run();
}

}  // namespace belfry::cli::driver::positions

// A device variable keeps its declaration under another name, and its own name becomes a
// thread_local reference. Each stream is a thread that serves one device, so the reference is bound
// once, to that device's copy, and the compiler still does all name lookup.
//
//   __device__ int n = 5;
//   int belfry_device_n = 5; static thread_local auto& n = *(int*)device_copy(&belfry_device_n,
//   ...);
//
// Constant and managed variables need no copies, and keep their names.
#include "src/cli/cc/device_variables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "src/cli/cc/shared_declaration.hpp"
#include "src/cli/cc/statement_walk.hpp"
#include "src/cli/cc/type_names.hpp"
#include "src/cli/cc/variable_declaration.hpp"

namespace belfry::cli::driver {
namespace {

using Scope = StatementWalk::Scope;

constexpr std::string_view storage_prefix = "belfry_device_";

// Reading one thread_local of a file initializes them all. The executor has that done before a
// kernel starts, as a lane that was pre-empted halfway would leave the rest unbound for the others.
// The alignment is for LeakSanitizer, which crashes if a library's thread_local block starts 16
// bytes into a page.
constexpr std::string_view file_binder =
    " namespace { alignas(64) thread_local const bool belfry_bound ="
    " ::belfry::hal::executor::begin_binding();"
    " [[maybe_unused]] const bool belfry_has_binder ="
    " ::belfry::hal::executor::add_binder([] { return belfry_bound; }); }";

class DeviceVariables {
 public:
  DeviceVariables(const Tokens& tokens, Edits& edits)
      : tokens_(tokens), edits_(edits), walk_(tokens) {}

  void run() {
    while (walk_.next()) {
      const Index i = walk_.token();
      if (!tokens_.is_identifier(i)) continue;
      if (!walk_.in_device_code()) jump_targets_.clear();
      const std::string_view word = tokens_[i].text;
      const bool memory_space = word == constant_marker || word == managed_marker;
      if (memory_space) edits_.blank(word);
      if (memory_space || word == device_marker || (word == "static" && in_device_block())) {
        if (walk_.scope() != Scope::brackets && walk_.claim_statement()) examine(i);
      } else if (word == "static" && walk_.scope() == Scope::block && walk_.in_lambda()) {
        guard_static_of_lambda(i);
      } else if (word == "require_one_device") {
        has_hip_header_ = true;
      } else if (word == "goto") {
        jump_targets_.emplace(tokens_[i + 1].text, i);
      } else if (is_jumped_to(i)) {
        last_label_[walk_.scope_start()] = i;
      } else if (copied_.contains(word)) {
        examine_mention(i);
      }
    }
    while (!unbounded_.empty()) declare_unbounded(unbounded_.begin()->first);
    if (!copied_.empty()) {
      edits_.insert_after(tokens_[tokens_.size() - 1].text, std::string(file_binder));
    }
  }

 private:
  bool in_device_block() const { return walk_.scope() == Scope::block && walk_.in_device_code(); }

  /// Whether it is a label that a jump from before a static variable of its block may reach.
  bool is_jumped_to(Index i) const {
    if (!in_device_block()) return false;
    if (tokens_.is_any(i, "case default")) return true;
    if (!tokens_.is(i + 1, ":") || walk_.statement() != i) return false;
    const auto jump = jump_targets_.find(tokens_[i].text);
    return jump != jump_targets_.end() && jump->second < last_local_;
  }

  void examine(Index trigger) {
    const bool in_block = walk_.scope() == Scope::block;
    const auto declaration = parse_variables(tokens_, walk_.statement(), in_block);
    // A marker in an initializer is a lambda's.
    if (!declaration || !declaration->has(tokens_[trigger].text)) return;
    if (declaration->has(shared_marker) || declaration->has("thread_local") ||
        declaration->has("typedef") || declaration->has("using") || declaration->has("friend")) {
      return;
    }
    const bool is_extern = declaration->has("extern");
    if (walk_.scope() != Scope::name_space && !declaration->has("static") && !is_extern) return;

    earlier_declarators_.clear();
    for (const Declarator& declarator : declaration->declarators) {
      if (declarator.name == no_token) {
        tokens_.fail(trigger, "a device variable needs a name on the CPU; name the union");
      }
      if (is_function(*declaration, declarator)) {
        require_function(*declaration, declarator);
      } else if (needs_copies(*declaration, declarator)) {
        give_copies(*declaration, declarator);
      } else {
        register_single(*declaration, declarator);
      }
    }
  }

  bool is_function(const VariableDeclaration& declaration, const Declarator& declarator) {
    if (!declarator.may_be_function || declaration.has(constant_marker) ||
        declaration.has(managed_marker)) {
      return false;
    }
    if (walk_.scope() != Scope::name_space || declaration.has("template") ||
        tokens_.is(declarator.name - 1, "void")) {
      return true;
    }
    if (!type_names_) type_names_.emplace(tokens_);
    return !type_names_->holds_arguments(declarator.initializer, declaration.heads);
  }

  /// HIP lets a kernel call a lambda that has no mark. But the host may be its only caller, and
  /// then its static variables must stay as they are.
  void guard_static_of_lambda(Index keyword) {
    if (!has_hip_header_ || tokens_.files()[tokens_[keyword].file].system_header) return;
    if (guarded_until_ > keyword) return;
    const auto declaration = parse_variables(tokens_, walk_.statement(), /*in_block=*/true);
    if (!declaration || !declaration->has("static") || declaration->has("constexpr") ||
        declaration->has("thread_local")) {
      return;
    }
    guarded_until_ = declaration->semicolon();
    const auto marks = {shared_marker, device_marker, constant_marker, managed_marker};
    if (std::ranges::any_of(marks, [&](auto mark) { return declaration->has(mark); })) return;
    for (const Declarator& declarator : declaration->declarators) {
      if (declarator.is_const || declarator.name == no_token || tokens_.is(declarator.name, "auto"))
        continue;
      append(*declaration, " " + one_device_guard(declarator, tokens_[declarator.name].text) + ";");
    }
  }

  std::string one_device_guard(const Declarator& declarator, std::string_view storage) const {
    return fmt::format(
        "::belfry::hal::executor::require_one_device(__builtin_addressof({}), \"{}\")", storage,
        tokens_[declarator.name].text);
  }

  bool may_name_variable(Index i) const {
    const std::string_view name = tokens_[i].text;
    if (!copied_.contains(name) || tokens_.is_any(i - 1, ". ->")) return false;
    if (members_.contains(name)) return true;
    if (tokens_.is(i - 1, "::")) {
      const bool of_class =
          tokens_.is(i - 2, ">") ||
          (tokens_.is_name(i - 2) && !walk_.is_namespace_name(tokens_[i - 2].text));
      return !of_class && globals_.contains(name);
    }
    const auto local = local_scope_ends_.find(name);
    return globals_.contains(name) || (local != local_scope_ends_.end() && i < local->second);
  }

  /// Calls `visit` for each device variable whose address or value the initializer may take.
  void for_each_mention(const Declarator& declarator, auto visit) const {
    if (declarator.initializer == no_token) return;
    for (Index i = declarator.initializer; i < declarator.end; ++i) {
      if (tokens_.is_any(i, "sizeof decltype alignof __builtin_offsetof")) {
        i = tokens_.skip(i + 1) - 1;
      } else if (opens_captures(tokens_, i)) {
        // The body of a lambda runs later.
        while (i < declarator.end && !tokens_.is(i, "{")) i = tokens_.skip(i);
        i = tokens_.skip(i) - 1;
      } else if (may_name_variable(i)) {
        visit(i);
      }
    }
  }

  bool mentions_variable(const Declarator& declarator) const {
    bool found = false;
    for_each_mention(declarator, [&](Index) { found = true; });
    return found;
  }

  bool is_address(Index mention) const {
    return tokens_.is(start_of_name(mention) - 1, "&") || arrays_.contains(tokens_[mention].text);
  }

  bool takes_address(const Declarator& declarator) const {
    bool found = false;
    for_each_mention(declarator, [&](Index i) { found |= is_address(i); });
    return found && !redeclares(declarator);
  }

  bool redeclares(const Declarator& declarator) const {
    const std::string_view name = tokens_[declarator.name].text;
    if (tokens_.is(declarator.name - 1, "::")) {
      return (name_outside_classes(declarator) == no_token ? members_ : globals_).contains(name);
    }
    return walk_.scope() == Scope::name_space &&
           declared_.contains({walk_.namespace_number(), name});
  }

  bool needs_copies(const VariableDeclaration& declaration, const Declarator& declarator) const {
    if (declaration.has(managed_marker) || declaration.has("constexpr")) return false;
    if (!declarator.is_reference) {
      if (!declarator.is_const) return true;
      if (declarator.is_arithmetic) return !declaration.has("extern") && takes_address(declarator);
      // A file that only declares it cannot see whether it holds addresses, and all must agree.
      const bool member_defined_elsewhere =
          walk_.scope() == Scope::members && declarator.initializer == no_token;
      return declaration.has("extern") || member_defined_elsewhere || redeclares(declarator) ||
             mentions_variable(declarator);
    }
    if (!mentions_variable(declarator)) return false;
    tokens_.fail(declarator.name,
                 "a static reference to a device variable cannot have a copy for each device on "
                 "the CPU; use a pointer");
  }

  /// The first token of the declarator's qualified name, if that names no class.
  Index name_outside_classes(const Declarator& declarator) const {
    Index first = declarator.name;
    while (tokens_.is(first - 1, "::") && walk_.is_namespace_name(tokens_[first - 2].text)) {
      first -= 2;
    }
    return tokens_.is(first - 1, "::") ? no_token : first;
  }

  static bool defines(const VariableDeclaration& declaration, const Declarator& declarator) {
    return !declaration.has("extern") || declarator.initializer != no_token;
  }

  /// A variable that was taken for a function would be shared by all devices.
  void require_function(const VariableDeclaration& declaration, const Declarator& declarator) {
    if (walk_.scope() != Scope::name_space || !declaration.heads.lists.empty() ||
        declaration.has("void") || declaration.has("auto") || declaration.has("template") ||
        name_outside_classes(declarator) != declarator.name) {
      return;
    }
    append(
        declaration,
        fmt::format(
            " template <class BelfryProbe> auto belfry_is_function_{0}(BelfryProbe belfry_probe, "
            "int) -> decltype(belfry_probe({1})); template <class BelfryProbe> ::std::true_type "
            "belfry_is_function_{0}(BelfryProbe, long); static_assert(decltype("
            "belfry_is_function_{0}(::belfry::hal::executor::FunctionProbe{{}}, 0))::value, "
            "\"belfry cc cannot tell the device variable {1} from a function; initialize it "
            "with = or braces\");",
            declarator.name, tokens_[declarator.name].text));
  }

  void register_single(const VariableDeclaration& declaration, const Declarator& declarator) {
    const Index first = name_outside_classes(declarator);
    if (walk_.scope() != Scope::name_space || !declaration.heads.lists.empty() ||
        declaration.has("template") || !defines(declaration, declarator) || first == no_token) {
      return;
    }
    const bool writable = !declarator.is_const && !declaration.has("constexpr");
    append(declaration,
           fmt::format(" [[maybe_unused]] static const bool belfry_known_{0} = "
                       "::belfry::hal::executor::add_single_variable(__builtin_addressof({1}), "
                       "sizeof({1}), {2});",
                       declarator.name, spell(tokens_, first, declarator.name + 1), writable));
  }

  void give_copies(const VariableDeclaration& declaration, const Declarator& declarator) {
    const std::string_view name = tokens_[declarator.name].text;
    const bool in_block = walk_.scope() == Scope::block;
    copied_.insert(name);
    earlier_declarators_.insert(name);
    declaration_end_ = declaration.semicolon();
    if (in_block) {
      locals_[name] = {declarator.name, walk_.scope_start()};
      last_local_ = declarator.name;
      Index& scope_end = local_scope_ends_[name];
      scope_end = std::max(scope_end, tokens_[walk_.scope_start()].partner);
    } else if (walk_.scope() == Scope::members) {
      members_.insert(name);
    } else if (!tokens_.is(declarator.name - 1, "::")) {
      globals_.insert(name);
      qualified_names_.insert(walk_.namespace_prefix() + std::string(name));
    }
    edits_.insert_before(name, std::string(storage_prefix));
    if (tokens_.is(declarator.name + 1, "[")) arrays_.insert(name);
    if (declaration.has("array")) std_arrays_.insert(name);
    // The references of this declaration come only after it. And a function's static variable must
    // stay a constant at first, since a lane may be pre-empted while it initializes one.
    for_each_mention(declarator, [&](Index i) {
      const std::string_view other = tokens_[i].text;
      if (in_block && is_address(i) && !is_earlier_declarator(i)) {
        edits_.insert_before(other, std::string(storage_prefix));
      }
    });
    for (Index i = declarator.name + 1; i < declarator.end; ++i) {
      if (is_earlier_declarator(i)) {
        edits_.insert_before(tokens_[i].text, std::string(storage_prefix));
      }
      if (tokens_.is(i, "__builtin_offsetof")) i = tokens_.skip(i + 1) - 1;
    }

    const bool specializes = tokens_.is(declarator.name + 1, "<");
    const Index first = name_outside_classes(declarator);
    if (specializes || first == no_token) return;
    const bool is_first_declaration =
        first == declarator.name && (walk_.scope() != Scope::name_space ||
                                     declared_.emplace(walk_.namespace_number(), name).second);
    const auto unbounded = unbounded_.find(name);
    if (is_first_declaration) {
      declare_unbounded(name);
      std::string text = reference(declaration, declarator);
      if (walk_.scope() == Scope::name_space && !defines(declaration, declarator) &&
          tokens_.is(declarator.name + 1, "[") && tokens_.is(declarator.name + 2, "]")) {
        unbounded_[name] = {declaration.semicolon(), walk_.namespace_number(), std::move(text)};
      } else {
        append(declaration, std::move(text));
      }
    } else if (unbounded != unbounded_.end() && first == declarator.name &&
               unbounded->second.name_space == walk_.namespace_number()) {
      if (defines(declaration, declarator)) {
        append(declaration, reference(declaration, declarator));
        unbounded_.erase(unbounded);
      }
    } else if (declaration.heads.lists.empty() && defines(declaration, declarator)) {
      const std::string storage =
          fmt::format("{}{}{}", spell(tokens_, first, declarator.name), storage_prefix, name);
      append(
          declaration,
          fmt::format(" [[maybe_unused]] static thread_local void* const belfry_defined_{} = {};",
                      declarator.name, device_copy(declaration, declarator, storage)));
    }
  }

  /// The first token of the qualified name that ends at `word`.
  Index start_of_name(Index word) const {
    while (tokens_.is(word - 1, "::")) {
      if (!tokens_.is_name(word - 2)) return word - 1;
      word -= 2;
    }
    return word;
  }

  bool is_earlier_declarator(Index i) const {
    return earlier_declarators_.contains(tokens_[i].text) && !tokens_.is_any(i - 1, ". -> ::");
  }

  void declare_unbounded(std::string_view name) {
    if (auto entry = unbounded_.extract(name)) {
      edits_.insert_after(tokens_[entry.mapped().semicolon].text, std::move(entry.mapped().text));
    }
  }

  std::string reference(const VariableDeclaration& declaration, const Declarator& declarator) {
    const std::string_view name = tokens_[declarator.name].text;
    std::string storage = fmt::format("{}{}", storage_prefix, name);
    std::string head;
    if (!declaration.heads.lists.empty()) {
      const ParameterList& list = declaration.heads.lists.back();
      storage += forward_parameters(tokens_, list, edits_);
      head = "template <";
      Index next = list.parameters.empty() ? list.close : list.parameters.front().first;
      for (const Parameter& parameter : list.parameters) {
        head += spell(tokens_, next, parameter.end);
        if (parameter.name == no_token) head += " " + name_of(tokens_, parameter);
        head += ' ';
        next = parameter.end;
      }
      head += spell(tokens_, next, list.close + 1);
    }
    return fmt::format(
        " {0} [[maybe_unused]] static {1}thread_local decltype({2})& {3} = "
        "*static_cast<decltype({2})*>({4});",
        head, walk_.scope() == Scope::members ? "inline " : "", storage, name,
        device_copy(declaration, declarator, storage));
  }

  std::string device_copy(const VariableDeclaration& declaration, const Declarator& declarator,
                          const std::string& storage) const {
    // These have initializers that are seen elsewhere, or only by the compiler.
    const bool open_ended = walk_.scope() == Scope::members || !declaration.heads.lists.empty();
    const bool sized = open_ended || defines(declaration, declarator);
    const bool local = walk_.scope() == Scope::block && !declaration.has("extern");
    std::string call = fmt::format(
        "::belfry::hal::executor::device_copy(__builtin_addressof({0}), {1}, {2}, {3}, "
        "::std::is_const_v<decltype({0})>)",
        storage, sized ? "sizeof(" + storage + ")" : "0",
        open_ended || mentions_variable(declarator), local);
    if (!local) return call;
    // What has a destructor cannot be copied as bytes, and is seldom meant for a device.
    return fmt::format("::std::is_trivially_destructible_v<decltype({})> ? {} : {}", storage, call,
                       one_device_guard(declarator, storage));
  }

  void examine_mention(Index i) {
    const std::string_view name = tokens_[i].text;
    if (tokens_.is_any(i - 1, ". ->")) return;
    if (const auto array = unbounded_.find(name);
        array != unbounded_.end() && i > array->second.semicolon) {
      declare_unbounded(name);
    }
    keep_declared_type(i);
    if (!is_earlier_declarator(i) || i > declaration_end_) keep_size_constant(i);
    if (i <= declaration_end_) return;
    if (tokens_.is_any(i - 1, "& ...") && tokens_.is_any(i + 1, ", ) = :") &&
        (tokens_.is_any(i - 2, "& * >") || tokens_.is_name(i - 2))) {
      reference_names_.insert(name);
    }
    bring_storage_along(i);

    const auto local = locals_.find(name);
    if (local == locals_.end() || i > tokens_[local->second.block].partner) return;
    if (const auto label = last_label_.find(local->second.block);
        label != last_label_.end() && label->second > local->second.name) {
      tokens_.fail(i, fmt::format("a jump passes the static variable {}, which then has no copy "
                                  "for the device on the CPU; declare it before the switch or goto",
                                  name));
    }
  }

  /// `decltype(variable)` would be the reference's type. A name that the program also gives to a
  /// reference is left alone.
  void keep_declared_type(Index name) {
    const Index open = walk_.scope_start();
    if (!tokens_.is(name + 1, ")") || !tokens_.is(open - 1, "decltype") ||
        reference_names_.contains(tokens_[name].text) ||
        tokens_.files()[tokens_[name].file].system_header) {
      return;
    }
    for (Index i = name; i != open + 1; i -= 2) {
      if (!tokens_.is(i - 1, "::") || !tokens_.is_identifier(i - 2)) return;
    }
    edits_.insert_before(tokens_[open - 1].text, " ::std::remove_reference_t<");
    edits_.insert_after(tokens_[name + 1].text, "> ");
  }

  /// `std::size(array)` and `array.size()` would bind the reference, which no constant expression
  /// may do. The call stays, in an arm that is taken for whatever else has the same name.
  void keep_size_constant(Index name) {
    const std::string_view word = tokens_[name].text;
    const Index start = start_of_name(name);
    if ((!arrays_.contains(word) && !std_arrays_.contains(word)) ||
        tokens_.files()[tokens_[name].file].system_header) {
      return;
    }
    const auto spells = [&](Index at, std::initializer_list<std::string_view> words) {
      return std::ranges::all_of(words, [&](auto text) { return tokens_.is(at++, text); });
    };
    const bool is_member_call = spells(name + 1, {".", "size", "(", ")"});
    const bool is_free_call =
        spells(start - 4, {"std", "::", "size", "("}) && tokens_.is(name + 1, ")");
    if (!is_member_call && !is_free_call) return;

    const Index first = is_member_call ? start : start_of_name(start - 2);
    const Index last = is_member_call ? name + 4 : name + 1;
    // `object.Base::array` and `Class<T>::array` start further to the left.
    if (tokens_.is_any(first - 1, ". ->") ||
        (tokens_.is(first, "::") && tokens_.is_any(first - 1, "> )")))
      return;
    const std::string size =
        fmt::format("::belfry::hal::executor::fixed_size<::std::remove_reference_t<decltype({})>>",
                    spell(tokens_, start, name + 1));
    edits_.replace(tokens_[first].text,
                   fmt::format("({0} != 0 ? static_cast<decltype({1})>({0}) : {2}", size,
                               spell(tokens_, first, last + 1), tokens_[first].text));
    edits_.replace(tokens_[last].text, "))");
  }

  /// After `using space::variable;`, the initializer of a static variable may need the original.
  void bring_storage_along(Index name) {
    const Index first = start_of_name(name);
    if (!tokens_.is(first - 1, "using") || !tokens_.is(name + 1, ";") ||
        walk_.scope() == Scope::members)
      return;
    std::string path;
    for (Index i = first; i <= name; ++i) path += tokens_[i].text;
    bool found = qualified_names_.contains(path);
    const std::string scope = walk_.namespace_prefix();
    for (auto at = scope.find("::"); at != std::string::npos; at = scope.find("::", at + 2)) {
      found |= qualified_names_.contains(scope.substr(0, at + 2) + path);
    }
    if (!found) return;
    edits_.insert_after(tokens_[name + 1].text,
                        fmt::format(" using {}{}{};", spell(tokens_, first, name), storage_prefix,
                                    tokens_[name].text));
  }

  void append(const VariableDeclaration& declaration, std::string text) {
    edits_.insert_after(tokens_[declaration.semicolon()].text, std::move(text));
  }

  struct Local {
    Index name;
    Index block;
  };

  /// The reference to an `extern T name[];`. It waits for the first use of the name, because one
  /// that follows the definition has the bound.
  struct Unbounded {
    Index semicolon;
    std::size_t name_space;
    std::string text;
  };

  const Tokens& tokens_;
  Edits& edits_;
  StatementWalk walk_;
  /// The names of the variables that have copies.
  std::unordered_set<std::string_view> copied_;
  std::unordered_set<std::string_view> globals_;
  std::unordered_set<std::string_view> members_;
  std::unordered_map<std::string_view, Index> local_scope_ends_;
  /// Those of `globals_`, such as `::a::v`.
  std::unordered_set<std::string> qualified_names_;
  std::map<std::string_view, Unbounded> unbounded_;
  std::optional<TypeNames> type_names_;
  std::unordered_set<std::string_view> arrays_;
  std::unordered_set<std::string_view> std_arrays_;
  std::unordered_set<std::string_view> earlier_declarators_;
  std::unordered_set<std::string_view> reference_names_;
  /// By the number of the namespace.
  std::set<std::pair<std::size_t, std::string_view>> declared_;
  std::unordered_map<std::string_view, Local> locals_;
  /// By the start of the block.
  std::unordered_map<Index, Index> last_label_;
  /// For each label, the first `goto` to it since the last function ended.
  std::map<std::string_view, Index> jump_targets_;
  Index last_local_ = no_token;
  Index declaration_end_ = no_token;
  Index guarded_until_ = no_token;
  bool has_hip_header_ = false;
};

}  // namespace

void rewrite_device_variables(const Tokens& tokens, Edits& edits) {
  DeviceVariables(tokens, edits).run();
}

}  // namespace belfry::cli::driver

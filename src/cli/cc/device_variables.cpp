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
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "src/cli/cc/shared_declaration.hpp"
#include "src/cli/cc/statement_walk.hpp"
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
      const bool is_function = declarator.may_be_function && !declaration->has(constant_marker) &&
                               !declaration->has(managed_marker);
      if (is_function) {
        require_function(*declaration, declarator);
      } else if (needs_copies(*declaration, declarator)) {
        give_copies(*declaration, declarator);
      } else {
        register_single(*declaration, declarator);
      }
    }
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

  /// Calls `visit` for each device variable whose address or value the initializer may take.
  void for_each_mention(const Declarator& declarator, auto visit) const {
    if (declarator.initializer == no_token) return;
    for (Index i = declarator.initializer; i < declarator.end; ++i) {
      if (tokens_.is_any(i, "sizeof decltype alignof")) {
        i = tokens_.skip(i + 1) - 1;
      } else if (opens_captures(tokens_, i)) {
        // The body of a lambda runs later.
        while (i < declarator.end && !tokens_.is(i, "{")) i = tokens_.skip(i);
        i = tokens_.skip(i) - 1;
      } else if (copied_.contains(tokens_[i].text) && !tokens_.is_any(i - 1, ". ->")) {
        visit(i);
      }
    }
  }

  bool mentions_variable(const Declarator& declarator) const {
    bool found = false;
    for_each_mention(declarator, [&](Index) { found = true; });
    return found;
  }

  bool needs_copies(const VariableDeclaration& declaration, const Declarator& declarator) const {
    if (declaration.has(managed_marker) || declaration.has("constexpr")) return false;
    if (!declarator.is_reference) return !declarator.is_const || mentions_variable(declarator);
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
    }
    edits_.insert_before(name, std::string(storage_prefix));
    if (tokens_.is(declarator.name + 1, "[")) arrays_.insert(name);
    // The references of this declaration come only after it. And a function's static variable must
    // stay a constant at first, since a lane may be pre-empted while it initializes one.
    for_each_mention(declarator, [&](Index i) {
      const std::string_view other = tokens_[i].text;
      const bool is_address = tokens_.is(i - 1, "&") || arrays_.contains(other);
      if ((in_block && is_address) ||
          (earlier_declarators_.contains(other) && !tokens_.is(i - 1, "::"))) {
        edits_.insert_before(other, std::string(storage_prefix));
      }
    });

    const bool specializes = tokens_.is(declarator.name + 1, "<");
    const Index first = name_outside_classes(declarator);
    if (specializes || first == no_token) return;
    const bool is_first_declaration =
        first == declarator.name && (walk_.scope() != Scope::name_space ||
                                     declared_.emplace(walk_.namespace_number(), name).second);
    if (is_first_declaration) {
      declare_reference(declaration, declarator);
    } else if (declaration.heads.lists.empty() && defines(declaration, declarator)) {
      const std::string storage =
          fmt::format("{}{}{}", spell(tokens_, first, declarator.name), storage_prefix, name);
      append(
          declaration,
          fmt::format(" [[maybe_unused]] static thread_local void* const belfry_defined_{} = {};",
                      declarator.name, device_copy(declaration, declarator, storage)));
    }
  }

  void declare_reference(const VariableDeclaration& declaration, const Declarator& declarator) {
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
    append(declaration,
           fmt::format(" {0} [[maybe_unused]] static {1}thread_local decltype({2})& {3} = "
                       "*static_cast<decltype({2})*>({4});",
                       head, walk_.scope() == Scope::members ? "inline " : "", storage, name,
                       device_copy(declaration, declarator, storage)));
  }

  std::string device_copy(const VariableDeclaration& declaration, const Declarator& declarator,
                          const std::string& storage) const {
    // These have initializers that are seen elsewhere, or only by the compiler.
    const bool open_ended = walk_.scope() == Scope::members || !declaration.heads.lists.empty();
    const bool sized = open_ended || defines(declaration, declarator);
    const bool local = walk_.scope() == Scope::block && !declaration.has("extern");
    std::string call =
        fmt::format("::belfry::hal::executor::device_copy(__builtin_addressof({}), {}, {}, {})",
                    storage, sized ? "sizeof(" + storage + ")" : "0",
                    open_ended || mentions_variable(declarator), local);
    if (!local) return call;
    // What has a destructor cannot be copied as bytes, and is seldom meant for a device.
    return fmt::format("::std::is_trivially_destructible_v<decltype({})> ? {} : {}", storage, call,
                       one_device_guard(declarator, storage));
  }

  void examine_mention(Index i) {
    const std::string_view name = tokens_[i].text;
    if (i <= declaration_end_ || tokens_.is_any(i - 1, ". ->")) return;
    if (tokens_.is_any(i - 1, "& ...") && tokens_.is_any(i + 1, ", ) = :") &&
        (tokens_.is_any(i - 2, "& * >") || tokens_.is_name(i - 2))) {
      reference_names_.insert(name);
    }
    keep_declared_type(i);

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

  void append(const VariableDeclaration& declaration, std::string text) {
    edits_.insert_after(tokens_[declaration.semicolon()].text, std::move(text));
  }

  struct Local {
    Index name;
    Index block;
  };

  const Tokens& tokens_;
  Edits& edits_;
  StatementWalk walk_;
  /// The names of the variables that have copies.
  std::unordered_set<std::string_view> copied_;
  std::unordered_set<std::string_view> arrays_;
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

#include "src/cli/cc/positions/followed.hpp"

#include <algorithm>
#include <unordered_map>

#include "src/cli/cc/positions/polls.hpp"

namespace belfry::cli::driver::positions {
namespace {

using Form = Function::Form;

const Names& unmasked_operations() {
  static const Names names = {"__activemask",
                              "__ballot",
                              "__any",
                              "__all",
                              "__shfl",
                              "__shfl_up",
                              "__shfl_down",
                              "__shfl_xor",
                              "__match_any",
                              "__match_all",
                              "coalesced_threads",
                              "__builtin_amdgcn_read_exec",
                              "__builtin_amdgcn_wave_barrier",
                              "__builtin_amdgcn_ballot_w32",
                              "__builtin_amdgcn_ballot_w64",
                              "__builtin_amdgcn_readlane",
                              "__builtin_amdgcn_readfirstlane",
                              "__builtin_amdgcn_ds_bpermute"};
  return names;
}

bool is_fence(const Tokens& tokens, Index i) {
  return tokens.is_any(
      i, "__threadfence __threadfence_block __threadfence_system __builtin_amdgcn_fence");
}

class Chooser {
 public:
  Chooser(Unit& unit, const std::vector<bool>& own)
      : unit_(unit), tokens_(unit.tokens), own_(own) {}

  void run(bool always) {
    while (hooks_ < tokens_.size() && !tokens_.is(hooks_, "belfry_position")) ++hooks_;
    unit_.functions = find_functions(tokens_, own_);
    unit_.followed.assign(unit_.functions.size(), false);
    read_functions();
    read_declarations();
    find_converging();
    for (std::size_t number = 0; number < unit_.functions.size(); ++number) {
      const Function& function = unit_.functions[number];
      if (function.device ||
          (unit_.converges[number] && (operates_[number] || is_implicitly_device(function))))
        follow(number);
    }
    follow_callees();
    find_polling();
    for (std::size_t number = 0; number < unit_.functions.size(); ++number) {
      const Function& function = unit_.functions[number];
      if (!unit_.followed[number] || (function.outer && unit_.followed[*function.outer])) continue;
      unit_.uses_volatile |=
          unit_.volatiles.within(function).use_in(text_of(function)) != Volatiles::Use::none;
    }
    if (!always && !unit_.uses_volatile && !is_needed())
      unit_.followed.assign(unit_.functions.size(), false);
    refuse_unfollowed_choices();
  }

 private:
  bool is_users(Index i) const {
    return !own_[tokens_[i].file] && !tokens_.files()[tokens_[i].file].system_header;
  }

  bool is_implicitly_device(const Function& function) const {
    for (Index i = function.first; i < function.parameters; ++i) {
      if (tokens_.is_any(i, "constexpr operator")) return true;
    }
    return function.form == Form::lambda;
  }

  Range text_of(const Function& function) const {
    return {function.first,
            function.body == no_token ? function.first : tokens_.skip(function.body)};
  }

  /// Gives each token to the innermost function that it is in.
  void read_functions() {
    const std::vector<Function>& functions = unit_.functions;
    calls_.resize(functions.size());
    inner_.resize(functions.size());
    operates_.assign(functions.size(), false);
    launches_.assign(functions.size(), false);
    relevant_.assign(functions.size(), false);
    for (std::size_t number = 0; number < functions.size(); ++number) {
      const Function& function = functions[number];
      relevant_[number] = function.device ||
                          (function.outer ? relevant_[*function.outer] : is_users(function.first));
      if (!relevant_[number]) continue;
      if (function.outer) inner_[*function.outer].push_back(number);
      if (!function.kernel && !function.name.empty()) named_[function.name].push_back(number);
    }
    for (std::size_t number = 0; number < functions.size(); ++number) {
      if (!relevant_[number] || functions[number].body == no_token) continue;
      const Function& function = functions[number];
      // An operator that gives or takes a volatile keeps lanes in step.
      for (Index i = function.first; function.name == "operator" && i < function.body; ++i) {
        if (tokens_.is(i, "volatile")) operates_[number] = true;
      }
      auto nested = inner_[number].begin();
      const Index start = function.initializers != no_token ? function.initializers : function.body;
      for (Index i = start; i < text_of(function).end; ++i) {
        while (nested != inner_[number].end() && functions[*nested].body < i) ++nested;
        if (nested != inner_[number].end() && functions[*nested].body == i) i = tokens_[i].partner;
        if (tokens_.is(i, "<<") && tokens_.is(i + 1, "<")) launches_[number] = true;
        if (!tokens_.is_identifier(i)) continue;
        if (tokens_.is_any(i + 1, "( < {")) calls_[number].insert(tokens_[i].text);
        std::vector<std::size_t>& users = users_[tokens_[i].text];
        if (users.empty() || users.back() != number) users.push_back(number);
        if (is_operation(i) ||
            (tokens_.is(i + 1, "<") && unmasked_operations().contains(tokens_[i].text)))
          operates_[number] = true;
      }
    }
  }

  void read_declarations() {
    Index done = 0;
    const auto read_up_to = [&](Index end) {
      for (Index first = done; first < end;) {
        Index last = first;
        while (last < end && tokens_[last].file == tokens_[first].file) ++last;
        if (is_users(first)) outside_.push_back({first, last});
        first = last;
      }
    };
    for (const Function& function : unit_.functions) {
      if (function.outer || function.body == no_token) continue;
      // The name and the result's type are part of the declaration, and the parameters are not.
      Index parameters = function.first;
      while (parameters < function.body && !opens_arguments(tokens_, parameters)) ++parameters;
      read_up_to(parameters + 1);
      done = std::max(done, text_of(function).end);
    }
    read_up_to(tokens_.size());
    for (const Range range : outside_) {
      unit_.volatiles.learn(range);
      unit_.indirect.merge(bare_names(tokens_, range));
      for (Index i = range.first; i < range.end; ++i) {
        if (tokens_.is(i, "virtual")) note_virtual(i, range.end);
      }
    }
  }

  void note_virtual(Index keyword, Index end) {
    Index i = keyword + 1;
    while (i < end && !opens_arguments(tokens_, i) && !tokens_.is_any(i, "; virtual"))
      i = tokens_.skip(i);
    if (tokens_.is(i, "(")) unit_.indirect.insert(tokens_[i - 1].text);
  }

  /// Those that reach a wave operation without a mask, or may do so in another file.
  void find_converging() {
    const std::vector<Function>& functions = unit_.functions;
    unit_.converges.assign(functions.size(), false);
    std::vector<std::size_t> waiting;
    const auto add = [&](std::size_t number) {
      if (!unit_.converges[number]) waiting.push_back(number);
      unit_.converges[number] = true;
    };
    for (const auto& [name, numbers] : named_) {
      const auto is_defined = [&](std::size_t number) {
        return functions[number].body != no_token;
      };
      if (std::ranges::none_of(numbers, is_defined)) add(numbers.front());
    }
    for (std::size_t number = 0; number < functions.size(); ++number) {
      if (operates_[number]) add(number);
    }
    Names seen;
    while (!waiting.empty()) {
      const Function& function = functions[waiting.back()];
      waiting.pop_back();
      if (function.form == Form::implicit && function.device) {
        unit_.has_implicit_operations = true;
        unit_.has_converging_operators |= function.name == "operator";
      }
      if (function.outer) add(*function.outer);
      if (function.kernel || !seen.insert(function.name).second) continue;
      for (const std::size_t user : users_[function.name]) add(user);
    }
  }

  void follow(std::size_t number) {
    const Function& function = unit_.functions[number];
    if (unit_.followed[number] || function.body < hooks_) return;
    unit_.followed[number] = true;
    waiting_.push_back(number);
  }

  /// HIP lets device code call constexpr functions and lambdas, and the executor lets it call any.
  void follow_callees() {
    Names seen;
    while (!waiting_.empty()) {
      const std::size_t number = waiting_.back();
      waiting_.pop_back();
      for (const std::size_t nested : inner_[number]) follow(nested);
      for (const std::string_view name : calls_[number]) {
        const auto callees = named_.find(name);
        if (callees == named_.end() || !seen.insert(name).second) continue;
        const auto is_device = [&](std::size_t callee) { return unit_.functions[callee].device; };
        const bool has_device_form = std::ranges::any_of(callees->second, is_device);
        for (const std::size_t callee : callees->second) {
          if (!launches_[callee] && (!has_device_form || unit_.converges[callee])) follow(callee);
        }
      }
    }
  }

  void find_polling() {
    std::vector<std::size_t> waiting;
    for (std::size_t number = 0; number < unit_.functions.size(); ++number) {
      if (!unit_.followed[number]) continue;
      const Range text = text_of(unit_.functions[number]);
      Index i = text.first;
      while (i < text.end && !may_poll(tokens_, i, text.end)) ++i;
      if (i < text.end) waiting.push_back(number);
    }
    while (!waiting.empty()) {
      const Function& function = unit_.functions[waiting.back()];
      waiting.pop_back();
      if (function.kernel || !unit_.polling.insert(function.name).second) continue;
      for (const std::size_t user : users_[function.name]) {
        if (unit_.followed[user]) waiting.push_back(user);
      }
    }
  }

  bool is_needed() const {
    for (std::size_t number = 0; number < unit_.functions.size(); ++number) {
      const Function& function = unit_.functions[number];
      if (function.body == no_token && !function.kernel) return true;
      if (!unit_.followed[number]) continue;
      if (unit_.converges[number]) return true;
      if (function.outer && unit_.followed[*function.outer]) continue;
      const Range text = text_of(function);
      for (Index i = text.first; i < text.end; ++i) {
        if (is_fence(tokens_, i) || is_assembly(tokens_, i) || is_operation(i) ||
            tokens_[i].text.find("atomic_load") != std::string_view::npos)
          return true;
      }
    }
    return std::ranges::any_of(outside_, [&](Range range) {
      for (Index i = range.first; i < range.end; ++i) {
        if (is_operation(i)) return true;
      }
      return false;
    });
  }

  bool is_operation(Index i) const {
    return tokens_.is(i + 1, "(") && unmasked_operations().contains(tokens_[i].text);
  }

  /// Default arguments and members' initializers run in their caller's frame, as straight code.
  void refuse_unfollowed_choices() const {
    const auto check = [&](Range range) {
      bool chooses = false;
      for (Index i = range.first; i < range.end; ++i) {
        if (tokens_.is_any(i, "= ; {")) chooses = false;
        chooses |= tokens_.is(i, "?") || logical_operator_length(tokens_, i) != 0;
        if (chooses && is_operation(i)) {
          tokens_.fail(i,
                       "the CPU executor cannot tell which lanes reach a wave operation under "
                       "?:, && or || in a default argument or a member's initializer; move the "
                       "expression into a function");
        }
      }
    };
    for (const Range range : outside_) check(range);
    for (const Function& function : unit_.functions) {
      if (!function.device || function.body == no_token) continue;
      check({function.first,
             function.initializers != no_token ? function.initializers : function.body});
    }
  }

  Unit& unit_;
  const Tokens& tokens_;
  const std::vector<bool>& own_;
  /// Where <hip/detail/position.h> starts. Nothing before it can use its hooks.
  Index hooks_ = 0;
  /// The user's text that is outside all functions.
  std::vector<Range> outside_;

  // For each function.
  std::vector<Names> calls_;
  std::vector<std::vector<std::size_t>> inner_;
  std::vector<bool> relevant_;
  std::vector<bool> operates_;
  std::vector<bool> launches_;

  // For each name: the functions that have it, and those that mention it.
  std::unordered_map<std::string_view, std::vector<std::size_t>> named_;
  std::unordered_map<std::string_view, std::vector<std::size_t>> users_;
  std::vector<std::size_t> waiting_;
};

}  // namespace

Unit choose_followed(const Tokens& tokens, const std::vector<bool>& own, bool always) {
  Unit unit(tokens);
  Chooser(unit, own).run(always);
  return unit;
}

}  // namespace belfry::cli::driver::positions

// The only file that includes CLI11, which is slow to compile.
#include "src/cli/command_line.hpp"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cstdlib>

#include <belfry/hal/base/error.hpp>

#include "hal/base/text.hpp"
#include "hal/nic/soft/fault_spec.hpp"
#include "sim/vnic/options.hpp"
#include "src/cli/check/search.hpp"
#include "src/settings/table.hpp"

namespace belfry::cli {
namespace {

using Arguments = std::vector<std::string>;

constexpr const char* run_usage = "belfry run -n N [OPTIONS] PROGRAM [ARGS...]";

class Parser {
 public:
  explicit Parser(std::string usage, const char* variable = "BELFRY_HEAP_SIZE")
      : usage_(std::move(usage)), example_variable_(variable) {
    app_.option_defaults()->take_last();
    app_.set_help_flag("-h,--help", "Print this help");
  }

  void add_pe_count() {
    add_valued("-n,--np", "N", fmt::format("The number of PEs, from 1 to {}", most_pes));
  }

  void add_settings() {
    for (const Setting& setting : settings_table()) {
      const std::string help = fmt::format("{} [{}]", setting.help, setting.value.show(Settings{}));
      CLI::Option* option = setting.is_switch()
                                ? app_.add_flag(setting.option(), help)
                                : add_valued(setting.option(), setting.value.placeholder, help);
      option->group(std::string(setting.group));
    }
  }

  void add_vnic_options() {
    for (const sim::vnic::OptionRow& row : sim::vnic::option_table()) {
      if (row.placeholder == nullptr) {
        app_.add_flag(row.option, row.help);
      } else {
        add_valued(row.option, row.placeholder, row.help);
      }
    }
  }

  void add_decode_options() {
    add_valued("--as", "wqe|cqe", "What the hex is [inferred]");
    add_valued("--transport", "rc|dc", "The kind of queue that the WQEs are for [inferred]");
    add_valued("--order", "big|little",
               "The byte order of printed words [little for gdb, od and hexdump, or else big]");
  }

  void add_check_options() {
    add_valued("--seeds", "K",
               fmt::format("How many schedules to try [{}, or 1 with --seed]",
                           CheckRequest::default_seeds));
    add_valued("-j,--jobs", "N", "How many schedules to run at once [one for each core]");
    add_valued("--spin-limit", "STEPS",
               fmt::format("Idle loads that make a spin a probable hang; 0: none [{}]",
                           CheckRequest::default_spin_limit));
    add_valued("--suppress", "FILE",
               "Leave out the findings at the sites, functions or callers that it lists");
    add_valued("--sarif", "FILE", "Also write the findings as SARIF, for code scanning");
    const std::string help = "Give the findings as JSON, on standard output";
    app_.add_flag("--json", help);
  }

  void add_replay_options() {
    add_valued("--timeline", "OUT.json", "Also write a timeline that Perfetto opens");
  }

  /// For a command whose options may follow its one file.
  std::optional<Arguments> parse_with_file(Arguments arguments) {
    if (!arguments.empty() && (arguments.front() == "-" || !arguments.front().starts_with('-'))) {
      std::ranges::rotate(arguments, arguments.begin() + 1);
    }
    return parse(arguments);
  }

  /// Gives the words after the options, or nothing if it printed the help.
  std::optional<Arguments> parse(const Arguments& arguments) {
    auto [options, rest] = split(arguments);
    std::ranges::reverse(options);
    try {
      app_.parse(options);
    } catch (const CLI::CallForHelp&) {
      fmt::print("usage: {}\n{}\n", usage_,
                 CLI::Formatter().make_groups(&app_, CLI::AppFormatMode::Normal));
      if (example_variable_ != nullptr) {
        fmt::print("Defaults are in brackets. Each setting also has a variable, such as {}.\n",
                   example_variable_);
      }
      return std::nullopt;
    } catch (const CLI::ParseError& error) {
      throw Error(fmt::format("{}; usage: {}", error.what(), usage_));
    }
    return rest;
  }

  [[nodiscard]] std::optional<std::string> given(const std::string& option) const {
    const Arguments& values = app_.get_option(option)->results();
    return values.empty() ? std::nullopt : std::optional(values.back());
  }

  /// For an option that may be repeated: all its values, with commas between them.
  [[nodiscard]] std::optional<std::string> given_list(const std::string& option) const {
    if (!given(option)) return std::nullopt;
    return fmt::format("{}", fmt::join(app_.get_option(option)->results(), ","));
  }

  /// Exporting comes first, so an option overrides even a bad value of its variable.
  [[nodiscard]] Settings export_settings() const {
    for (const Setting& setting : settings_table()) {
      if (auto typed = given(setting.option())) {
        if (setting.value.is_list) {
          typed = given_list(setting.option());
        }
        Settings scratch;
        setting.assign(scratch, *typed, setting.option());
        setenv(setting.variable().c_str(), typed->c_str(), 1);
      }
    }
    return Settings::from_environment();
  }

 private:
  CLI::Option* add_valued(const std::string& names, const std::string& placeholder,
                          const std::string& help) {
    return app_.add_option(names, CLI::callback_t{}, help)->type_name(placeholder);
  }

  /// Finds where the options end, which CLI11 cannot do without also taking the program's own, and
  /// writes each as one word, "--name" or "--name=value".
  [[nodiscard]] std::pair<Arguments, Arguments> split(const Arguments& arguments) const {
    Arguments options;
    auto next = arguments.begin();
    while (next != arguments.end() && next->size() > 1 && next->front() == '-') {
      const std::string& word = *next++;
      if (word == "--") break;
      auto [name, value] = name_and_value(word);
      const CLI::Option& option = find(name);
      if (!value && option.get_items_expected_max() > 0) {
        value = next == arguments.end() || next->starts_with("--") ? "" : *next++;
      } else if (!value && next != arguments.end() && is_switch_value(*next)) {
        value = *next++;
      }
      if (value == "") throw Error(fmt::format("{} needs a value; usage: {}", name, usage_));
      options.push_back(option.get_name() + (value ? "=" + *value : ""));
    }
    return {options, {next, arguments.end()}};
  }

  /// `--stats on` is not a program called "on", but `true`, `false` and `yes` are programs.
  static bool is_switch_value(const std::string& word) {
    const std::string value = text::normalized(word);
    return value == "on" || value == "off" || value == "no" || value == "1" || value == "0";
  }

  static std::pair<std::string, std::optional<std::string>> name_and_value(
      const std::string& word) {
    const std::size_t digit = word.find_first_of("0123456789");
    const std::string letters = word.substr(0, digit);
    if (digit != std::string::npos && (letters == "-n" || letters == "-np" || letters == "-j")) {
      return {letters, word.substr(digit)};
    }
    const std::size_t equals = word.find('=');
    if (equals == std::string::npos) return {word, std::nullopt};
    return {word.substr(0, equals), word.substr(equals + 1)};
  }

  [[nodiscard]] const CLI::Option& find(const std::string& name) const {
    if (const CLI::Option* option = app_.get_option_no_throw(name == "-np" ? "--np" : name)) {
      return *option;
    }
    Arguments names;
    for (const CLI::Option* option : app_.get_options()) {
      names.push_back(option->get_name());
      for (const std::string& letter : option->get_snames()) names.push_back("-" + letter);
    }
    const auto meant = text::closest(name, names);
    throw Error(fmt::format("{} is not an option; {}", name,
                            meant ? fmt::format("did you mean {}?", *meant) : "--help lists them"));
  }

  std::string usage_;
  const char* example_variable_;
  CLI::App app_;
};

int pe_count(const std::optional<std::string>& typed, const char* usage) {
  if (!typed) {
    throw Error(fmt::format("give the number of PEs before the program; usage: {}", usage));
  }
  const std::uint64_t count = text::parse_count(text::normalized(*typed)).value_or(0);
  if (count < 1 || count > most_pes) {
    throw Error(text::refusal("-n", *typed, fmt::format("a whole number from 1 to {}", most_pes)));
  }
  return static_cast<int>(count);
}

std::optional<Job> parse_job(Parser& parser, const Arguments& arguments, const char* usage) {
  const std::optional<Arguments> command = parser.parse(arguments);
  if (!command) return std::nullopt;
  const int pes = pe_count(parser.given("--np"), usage);
  const Settings settings = parser.export_settings();
  hal::require_valid_faults(settings.faults, pes);
  if (command->empty()) throw Error(fmt::format("give a program to run; usage: {}", usage));
  return Job{pes, *command, settings};
}

}  // namespace

std::optional<Job> parse_run(const Arguments& arguments) {
  Parser parser(run_usage);
  parser.add_pe_count();
  parser.add_settings();
  return parse_job(parser, arguments, run_usage);
}

std::optional<CheckRequest> parse_check(const Arguments& arguments) {
  constexpr const char* usage =
      "belfry check -n N [--seeds K] [--json] [OPTIONS] PROGRAM [ARGS...]";
  Parser parser(usage);
  parser.add_pe_count();
  parser.add_check_options();
  parser.add_settings();
  const std::optional<Job> job = parse_job(parser, arguments, usage);
  if (!job) return std::nullopt;
  if (job->settings.nic != NicKind::automatic && job->settings.nic != NicKind::sim) {
    throw Error("`belfry check` needs the simulated NIC; drop --nic (BELFRY_NIC)");
  }
  const auto count = [&](const char* option, std::uint64_t least, std::uint64_t otherwise) {
    const std::optional<std::string> typed = parser.given(option);
    const auto value = typed ? text::parse_count(text::normalized(*typed)) : otherwise;
    if (!value || *value < least)
      throw Error(text::refusal(option, *typed, fmt::format("a whole number from {}", least)));
    return *value;
  };
  CheckRequest request{
      *job,
      count("--seeds", 1, job->settings.seed ? 1 : CheckRequest::default_seeds),
      count("--jobs", 1, usable_cores()),
      count("--spin-limit", 0, CheckRequest::default_spin_limit),
      text::parse_switch(text::normalized(parser.given("--json").value_or("off"))).value_or(true),
      parser.given("--sarif").value_or(""),
      parser.given("--suppress").value_or(""),
      {}};
  for (const Setting& setting : settings_table()) {
    const std::string value(variable_value(setting.variable().c_str()));
    if (!value.empty() && setting.name != "seed")
      request.options.push_back(setting.option() + '=' + value);
  }
  if (const auto limit = parser.given("--spin-limit"))
    request.options.push_back("--spin-limit=" + *limit);
  return request;
}

std::optional<Arguments> parse_vnic(const Arguments& arguments) {
  constexpr const char* usage = "belfry vnic [OPTIONS] -- COMMAND [ARGS...]";
  Parser parser(usage, "BELFRY_VNIC_LINK");
  parser.add_vnic_options();
  std::optional<Arguments> command = parser.parse(arguments);
  if (!command) return std::nullopt;
  Arguments variables;
  for (const sim::vnic::OptionRow& row : sim::vnic::option_table()) {
    variables.emplace_back(row.variable);
    const std::optional<std::string> given = row.option == std::string_view("--fault")
                                                 ? parser.given_list(row.option)
                                                 : parser.given(row.option);
    const std::string typed = given.value_or(std::string(variable_value(row.variable)));
    if (typed.empty()) {
      unsetenv(row.variable);  // It may be blank.
      continue;
    }
    std::string value = row.is_path ? typed : text::normalized(typed);
    if (row.placeholder == nullptr) {
      if (const auto on = text::parse_switch(value)) value = *on ? "on" : "off";
    }
    if (row.option == std::string_view("--memlock")) {
      if (const auto bytes = text::parse_size(value)) value = std::to_string(*bytes);
    }
    sim::vnic::Options scratch;
    if (!row.assign(scratch, value)) {
      throw Error(text::refusal(given ? row.option : row.variable, typed, row.accepted));
    }
    setenv(row.variable, value.c_str(), 1);
  }
  refuse_misspelt_variables(vnic_variable_prefix, variables);
  if (command->empty()) throw Error(fmt::format("give a command to run; usage: {}", usage));
  return command;
}

std::optional<decode::Request> parse_decode(const Arguments& arguments) {
  constexpr const char* usage =
      "belfry decode [--as wqe|cqe] [--transport rc|dc] [--order big|little] [FILE]";
  Parser parser(usage, nullptr);
  parser.add_decode_options();
  const std::optional<Arguments> files = parser.parse_with_file(arguments);
  if (!files) return std::nullopt;
  if (files->size() > 1) {
    throw Error(fmt::format("give one file, or the hex on standard input; usage: {}", usage));
  }
  const auto chooses_first = [&](const char* option, const char* first,
                                 const char* second) -> std::optional<bool> {
    const std::optional<std::string> typed = parser.given(option);
    const std::string value = text::normalized(typed.value_or("auto"));
    if (value == "auto") return std::nullopt;
    if (value == first || value == second) return value == first;
    throw Error(text::refusal(option, *typed, fmt::format("{}, {} or auto", first, second)));
  };
  decode::Request request;
  if (!files->empty()) request.path = files->front();
  if (const auto wqe = chooses_first("--as", "wqe", "cqe")) {
    request.options.entry = *wqe ? decode::Entry::wqe : decode::Entry::cqe;
  }
  if (const auto rc = chooses_first("--transport", "rc", "dc")) {
    request.options.transport = *rc ? hal::QueueType::rc : hal::QueueType::dci;
  }
  if (const auto big = chooses_first("--order", "big", "little")) {
    request.options.order = *big ? decode::Order::big : decode::Order::little;
  }
  return request;
}

std::optional<ReplayRequest> parse_replay(const Arguments& arguments) {
  constexpr const char* usage = "belfry replay FILE [--timeline OUT.json]";
  Parser parser(usage, nullptr);
  parser.add_replay_options();
  const std::optional<Arguments> files = parser.parse_with_file(arguments);
  if (!files) return std::nullopt;
  if (files->size() != 1) throw Error(fmt::format("give one trace; usage: {}", usage));
  return ReplayRequest{files->front(), parser.given("--timeline").value_or("")};
}

std::optional<Settings> parse_info(const Arguments& arguments) {
  Parser parser("belfry info [OPTIONS]");
  parser.add_settings();
  const std::optional<Arguments> rest = parser.parse(arguments);
  if (!rest) return std::nullopt;
  if (!rest->empty()) {
    throw Error(fmt::format("`belfry info` takes only options, not '{}'", rest->front()));
  }
  return parser.export_settings();
}

}  // namespace belfry::cli

#include "tests/bench/report.hpp"

#include <cstdio>
#include <nlohmann/json.hpp>

namespace belfry::bench {

void Report::begin(const std::string& suite, const std::string& conditions) {
  if (format_ == Format::table) {
    std::printf("%s%s: %s\n", suite_.empty() ? "" : "\n", suite.c_str(), conditions.c_str());
  }
  suite_ = suite;
  conditions_ = conditions;
}

void Report::add(const Figure& figure) const {
  if (format_ == Format::json) {
    nlohmann::ordered_json line{
        {"suite", suite_}, {"name", figure.name}, {"value", figure.value}, {"unit", figure.unit}};
    for (const auto& [key, value] : figure.details) line[key] = value;
    line["conditions"] = conditions_;
    std::puts(line.dump().c_str());
  } else if (format_ == Format::table) {
    std::printf("  %-36s %10.4g %-8s", figure.name.c_str(), figure.value, figure.unit.c_str());
    for (const auto& [key, value] : figure.details) {
      std::printf(value < 1000 ? "  %s %.3g" : "  %s %.0f", key.c_str(), value);
    }
    std::puts("");
  }
  std::fflush(stdout);
}

}  // namespace belfry::bench

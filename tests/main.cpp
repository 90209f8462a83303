// doctest's main, with cases that can find out as they run that they must be skipped.
#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <atomic>

#include "tests/support/skip.hpp"

namespace {

std::atomic<const char*> skip_reason{nullptr};
bool all_were_skipped = false;

class Reporter final : public doctest::ConsoleReporter {
 public:
  using ConsoleReporter::ConsoleReporter;

  void test_case_end(const doctest::CurrentTestCaseStats& stats) override {
    ConsoleReporter::test_case_end(stats);
    const char* reason = skip_reason.exchange(nullptr);
    if (reason == nullptr || stats.failure_flags != 0) return;
    ++skipped_;
    s << "SKIPPED: " << tc->m_name << ": " << reason << '\n';
  }

  void test_run_end(const doctest::TestRunStats& stats) override {
    // doctest counts as skipped whatever did not pass its filters.
    doctest::TestRunStats corrected = stats;
    corrected.numTestCasesPassingFilters -= skipped_;
    all_were_skipped = corrected.numTestCasesPassingFilters == 0;
    ConsoleReporter::test_run_end(corrected);
  }

 private:
  unsigned skipped_ = 0;
};
REGISTER_REPORTER("belfry", 0, Reporter);

}  // namespace

void belfry::test::skip(const char* reason) { skip_reason = reason; }

int main(int argc, char** argv) {
  constexpr int skipped_status = 77;
  doctest::Context context;
  context.addFilter("reporters", "belfry");
  context.applyCommandLine(argc, argv);
  const int status = context.run();
  return status == 0 && all_were_skipped ? skipped_status : status;
}

// Puts the PEs of a job under `belfry check`.
#pragma once

#include <string_view>

namespace belfry {

inline constexpr std::string_view uncheckable_gpu =
    "kernels on a real GPU cannot be checked; build the program with `belfry cc --check`";

/// Gives the calling thread a witness, if `belfry check` started this process as PE `rank`.
void start_reporting(int rank, void (*end_job)(const char* cause));
/// Tells `belfry check`, if it is listening, that every task waits for ever.
void report_hang();
bool is_being_checked();

}  // namespace belfry

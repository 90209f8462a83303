// What `belfry run` tells each PE through its environment.
#pragma once

namespace belfry::launch {

inline constexpr const char* rank_variable = "BELFRY_RANK";
inline constexpr const char* size_variable = "BELFRY_NUM_PES";
/// "DESCRIPTOR:INODE" of the PE's socket. The inode tells it from whatever else may come to have
/// that descriptor in a process that inherits only the variable.
inline constexpr const char* socket_variable = "BELFRY_LAUNCHER_SOCKET";
/// "PROCESS:DESCRIPTOR" of the memory that holds a seeded job's schedule.
inline constexpr const char* schedule_variable = "BELFRY_LAUNCHER_SCHEDULE";
/// Likewise of the channel to `belfry check`.
inline constexpr const char* checker_variable = "BELFRY_LAUNCHER_CHECKER";
/// Likewise of the memory in which PEs list their lanes when the job is stuck.
inline constexpr const char* lanes_variable = "BELFRY_LAUNCHER_LANES";

/// Set by the process that takes a PMIx rank, whose children inherit the launcher's variables too.
inline constexpr const char* pmix_claim_variable = "BELFRY_PMIX_CLAIM";

}  // namespace belfry::launch

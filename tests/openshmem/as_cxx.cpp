// The C programs again, with overloads in place of generic selections.
// NOLINTBEGIN(bugprone-suspicious-include)
#include "tests/openshmem/atomics.c"
#include "tests/openshmem/collectives.c"
#include "tests/openshmem/main.c"
#include "tests/openshmem/memory.c"
#include "tests/openshmem/teams.c"
#include "tests/openshmem/threads.c"
#include "tests/openshmem/transfers.c"
#include "tests/openshmem/waits.c"
// NOLINTEND(bugprone-suspicious-include)

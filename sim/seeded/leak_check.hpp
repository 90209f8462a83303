// LeakSanitizer's check at exit calls sched_yield() while it holds malloc()'s locks. A scheduled
// thread would pass the turn on there, and the next thread to allocate would wait for ever. So the
// check is run just before LeakSanitizer would run it, with the turn kept. It runs only once.
#pragma once

namespace belfry::sim {

/// Does nothing in a program that has no LeakSanitizer.
void check_leaks_keeping_turn();

/// If the caller is the main thread, has its exit() start with check_leaks_keeping_turn(). Unlike
/// atexit(), this is early enough even when it is called before main().
void check_leaks_when_main_exits();

}  // namespace belfry::sim

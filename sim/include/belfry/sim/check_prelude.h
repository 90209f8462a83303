/* `belfry cc --check` puts this ahead of every file. It sends the program's calls, and not those of
 * Belfry or of other libraries, to functions that first tell the checker. */
#pragma once

#ifndef __ASSEMBLER__

#pragma redefine_extname memcpy belfry_checked_memcpy
#pragma redefine_extname memmove belfry_checked_memmove
#pragma redefine_extname memset belfry_checked_memset
#pragma redefine_extname memcmp belfry_checked_memcmp
#pragma redefine_extname strcpy belfry_checked_strcpy
#pragma redefine_extname pthread_mutex_lock belfry_checked_mutex_lock
#pragma redefine_extname pthread_mutex_trylock belfry_checked_mutex_trylock
#pragma redefine_extname pthread_mutex_unlock belfry_checked_mutex_unlock
#pragma redefine_extname pthread_rwlock_rdlock belfry_checked_rwlock_rdlock
#pragma redefine_extname pthread_rwlock_wrlock belfry_checked_rwlock_wrlock
#pragma redefine_extname pthread_rwlock_unlock belfry_checked_rwlock_unlock
#pragma redefine_extname pthread_spin_lock belfry_checked_spin_lock
#pragma redefine_extname pthread_spin_unlock belfry_checked_spin_unlock
#pragma redefine_extname pthread_mutex_timedlock belfry_checked_mutex_timedlock
#pragma redefine_extname pthread_mutex_clocklock belfry_checked_mutex_clocklock
#pragma redefine_extname pthread_rwlock_tryrdlock belfry_checked_rwlock_tryrdlock
#pragma redefine_extname pthread_rwlock_trywrlock belfry_checked_rwlock_trywrlock
#pragma redefine_extname pthread_spin_trylock belfry_checked_spin_trylock
#pragma redefine_extname sem_trywait belfry_checked_sem_trywait
#pragma redefine_extname sem_timedwait belfry_checked_sem_timedwait
#pragma redefine_extname pthread_once belfry_checked_once
#pragma redefine_extname sem_post belfry_checked_sem_post
#pragma redefine_extname sem_wait belfry_checked_sem_wait

#ifdef __cplusplus
extern "C" {
#endif
void* belfry_checked_copy(void* to, const void* from, __SIZE_TYPE__ bytes);
void* belfry_checked_fill(void* to, int value, __SIZE_TYPE__ bytes);
void belfry_checked_scope(int scope);
#ifdef __cplusplus
}
#endif

/* The executor's atomics and fences call it with their hal::MemoryScope. */
#define BELFRY_CHECKED_SCOPE belfry_checked_scope

/* g++ turns these into moves that it does not instrument. */
#ifndef __clang__
#define __builtin_memcpy belfry_checked_copy
#define __builtin_memmove belfry_checked_copy
#define __builtin_memset belfry_checked_fill
#endif

#endif

/* `belfry cc --check` puts this ahead of every file. It sends the program's calls, and not those of
 * Belfry or of other libraries, to functions that first tell the checker. */
#pragma once

#ifndef __ASSEMBLER__

/* Clang would warn of each static function that has one of these names. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpragmas"
#endif

#pragma redefine_extname memcpy belfry_checked_memcpy
#pragma redefine_extname memmove belfry_checked_memmove
#pragma redefine_extname memset belfry_checked_memset
#pragma redefine_extname memcmp belfry_checked_memcmp
#pragma redefine_extname strcpy belfry_checked_strcpy
#pragma redefine_extname strlen belfry_checked_strlen
#pragma redefine_extname strnlen belfry_checked_strnlen
#pragma redefine_extname strcmp belfry_checked_strcmp
#pragma redefine_extname strncmp belfry_checked_strncmp
#pragma redefine_extname strcasecmp belfry_checked_strcasecmp
#pragma redefine_extname strncasecmp belfry_checked_strncasecmp
#pragma redefine_extname strcoll belfry_checked_strcoll
#pragma redefine_extname bcmp belfry_checked_bcmp
#pragma redefine_extname memmem belfry_checked_memmem
#pragma redefine_extname strspn belfry_checked_strspn
#pragma redefine_extname strcspn belfry_checked_strcspn
#pragma redefine_extname strtok belfry_checked_strtok
#pragma redefine_extname strtok_r belfry_checked_strtok_r
#pragma redefine_extname strsep belfry_checked_strsep
#pragma redefine_extname stpcpy belfry_checked_stpcpy
#pragma redefine_extname strncpy belfry_checked_strncpy
#pragma redefine_extname stpncpy belfry_checked_stpncpy
#pragma redefine_extname strcat belfry_checked_strcat
#pragma redefine_extname strncat belfry_checked_strncat
#pragma redefine_extname strdup belfry_checked_strdup
#pragma redefine_extname strndup belfry_checked_strndup
#pragma redefine_extname mempcpy belfry_checked_mempcpy
#pragma redefine_extname memccpy belfry_checked_memccpy
#pragma redefine_extname bcopy belfry_checked_bcopy
#pragma redefine_extname bzero belfry_checked_bzero
#pragma redefine_extname qsort belfry_checked_qsort
#pragma redefine_extname strtof belfry_checked_strtof
#pragma redefine_extname strtod belfry_checked_strtod
#pragma redefine_extname strtold belfry_checked_strtold
#pragma redefine_extname atoi belfry_checked_atoi
#pragma redefine_extname atol belfry_checked_atol
#pragma redefine_extname atoll belfry_checked_atoll
#pragma redefine_extname atof belfry_checked_atof
#pragma redefine_extname wcslen belfry_checked_wcslen
#pragma redefine_extname wcscmp belfry_checked_wcscmp
#pragma redefine_extname wcscpy belfry_checked_wcscpy
#pragma redefine_extname wmemcmp belfry_checked_wmemcmp
#pragma redefine_extname wmemcpy belfry_checked_wmemcpy
#pragma redefine_extname wmemmove belfry_checked_wmemmove
#pragma redefine_extname wmemset belfry_checked_wmemset
#pragma redefine_extname puts belfry_checked_puts
#pragma redefine_extname fputs belfry_checked_fputs
#pragma redefine_extname perror belfry_checked_perror
#pragma redefine_extname fwrite belfry_checked_fwrite
#pragma redefine_extname fread belfry_checked_fread
#pragma redefine_extname fgets belfry_checked_fgets
#pragma redefine_extname getline belfry_checked_getline
#pragma redefine_extname getdelim belfry_checked_getdelim
#pragma redefine_extname read belfry_checked_read
#pragma redefine_extname write belfry_checked_write
#pragma redefine_extname pread belfry_checked_pread
#pragma redefine_extname pwrite belfry_checked_pwrite
#pragma redefine_extname printf belfry_checked_printf
#pragma redefine_extname fprintf belfry_checked_fprintf
#pragma redefine_extname dprintf belfry_checked_dprintf
#pragma redefine_extname asprintf belfry_checked_asprintf
#pragma redefine_extname sprintf belfry_checked_sprintf
#pragma redefine_extname snprintf belfry_checked_snprintf
#pragma redefine_extname vprintf belfry_checked_vprintf
#pragma redefine_extname vfprintf belfry_checked_vfprintf
#pragma redefine_extname vdprintf belfry_checked_vdprintf
#pragma redefine_extname vasprintf belfry_checked_vasprintf
#pragma redefine_extname vsprintf belfry_checked_vsprintf
#pragma redefine_extname vsnprintf belfry_checked_vsnprintf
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
#pragma redefine_extname mtx_lock belfry_checked_mtx_lock
#pragma redefine_extname mtx_trylock belfry_checked_mtx_trylock
#pragma redefine_extname mtx_timedlock belfry_checked_mtx_timedlock
#pragma redefine_extname mtx_unlock belfry_checked_mtx_unlock
#pragma redefine_extname call_once belfry_checked_call_once

/* The C library's headers give these their own assembler names, which the pragma cannot change. */
__asm__(
    ".set memchr, belfry_checked_memchr\n"
    ".set memrchr, belfry_checked_memrchr\n"
    ".set strchr, belfry_checked_strchr\n"
    ".set strrchr, belfry_checked_strrchr\n"
    ".set strpbrk, belfry_checked_strpbrk\n"
    ".set strstr, belfry_checked_strstr\n"
    ".set strtol, belfry_checked_strtol\n"
    ".set strtoll, belfry_checked_strtoll\n"
    ".set strtoul, belfry_checked_strtoul\n"
    ".set strtoull, belfry_checked_strtoull\n"
    ".set pread64, belfry_checked_pread\n"
    ".set pwrite64, belfry_checked_pwrite\n"
    ".set __getdelim, belfry_checked_getdelim\n"
    ".set __isoc99_scanf, belfry_checked_scanf\n"
    ".set __isoc99_fscanf, belfry_checked_fscanf\n"
    ".set __isoc99_sscanf, belfry_checked_sscanf\n"
    ".set __isoc99_vscanf, belfry_checked_vscanf\n"
    ".set __isoc99_vfscanf, belfry_checked_vfscanf\n"
    ".set __isoc99_vsscanf, belfry_checked_vsscanf\n");

/* What char streams do out of line: write(), read(), and << of a C string or of counted text. */
#ifdef __cplusplus
__asm__(
    ".set _ZNSo5writeEPKcl, belfry_checked_ostream_write\n"
    ".set _ZNSi4readEPcl, belfry_checked_istream_read\n"
    ".set _ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_PKc, belfry_checked_ostream_string\n"
    ".set _ZSt16__ostream_insertIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_PKS3_l,"
    " belfry_checked_ostream_text\n");
#endif

#ifdef __cplusplus
extern "C" {
#endif
void* belfry_checked_copy(void* to, const void* from, __SIZE_TYPE__ bytes);
void* belfry_checked_fill(void* to, int value, __SIZE_TYPE__ bytes);
int belfry_checked_compare(const void* one, const void* other, __SIZE_TYPE__ bytes);
__SIZE_TYPE__ belfry_checked_length(const char* text);
void belfry_checked_scope(int scope);
#ifdef __cplusplus
}
#endif

/* The executor's atomics and fences call it with their hal::MemoryScope. */
#define BELFRY_CHECKED_SCOPE belfry_checked_scope

/* The C++ library's algorithms and strings use these, which compilers expand where they are not
 * instrumented. They must still work in constant expressions. */
#define BELFRY_UNLESS_CONSTANT(builtin, checked) (__builtin_constant_p(builtin) ? builtin : checked)
#define __builtin_memcmp(...) \
  BELFRY_UNLESS_CONSTANT(__builtin_memcmp(__VA_ARGS__), belfry_checked_compare(__VA_ARGS__))
#define __builtin_strlen(...) \
  BELFRY_UNLESS_CONSTANT(__builtin_strlen(__VA_ARGS__), belfry_checked_length(__VA_ARGS__))

/* g++ turns these into moves that it does not instrument. */
#ifndef __clang__
#define __builtin_memcpy belfry_checked_copy
#define __builtin_memmove belfry_checked_copy
#define __builtin_memset belfry_checked_fill
#endif

#endif

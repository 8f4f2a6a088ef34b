/* Linked in place of syscall(). The sanitizer hears of fork(), but not of the clone3 in os/spawn.c,
 * whose child would now and then wait for ever on a lock that another thread held in the sanitizer.
 */
#include <sys/syscall.h>

/* NOLINTBEGIN(clang-diagnostic-reserved-identifier): the linker and the sanitizer choose these
 * names. */
long __real_syscall(long number, ...);
long __wrap_syscall(long number, long a, long b, long c, long d, long e, long f);
/* Weak, for the programs that are not sanitized. */
__attribute__((weak)) void __sanitizer_syscall_pre_impl_fork(void);
__attribute__((weak)) void __sanitizer_syscall_post_impl_fork(long result);

long __wrap_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (number != SYS_clone3 || !__sanitizer_syscall_pre_impl_fork) {
        return __real_syscall(number, a, b, c, d, e, f);
    }
    __sanitizer_syscall_pre_impl_fork();
    long result = __real_syscall(number, a, b);
    __sanitizer_syscall_post_impl_fork(result);
    return result;
}
/* NOLINTEND(clang-diagnostic-reserved-identifier) */

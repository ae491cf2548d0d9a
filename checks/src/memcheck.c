#include <stddef.h>
#include <valgrind/memcheck.h>

void mark_secret(void *bytes, size_t len) { VALGRIND_MAKE_MEM_UNDEFINED(bytes, len); }

unsigned errors_so_far(void) { return VALGRIND_COUNT_ERRORS; }

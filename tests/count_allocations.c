// Preloaded into a test's interpreter, this counts the calls to glibc's allocator.
#include <stddef.h>

void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* block, size_t size);
void* __libc_memalign(size_t alignment, size_t size);

static _Thread_local __attribute__((tls_model("initial-exec"))) long calls;

long allocations(void) {
  return calls;
}

void* malloc(size_t size) {
  return ++calls, __libc_malloc(size);
}

void* calloc(size_t count, size_t size) {
  return ++calls, __libc_calloc(count, size);
}

void* realloc(void* block, size_t size) {
  return ++calls, __libc_realloc(block, size);
}

void* aligned_alloc(size_t alignment, size_t size) {
  return ++calls, __libc_memalign(alignment, size);
}

int posix_memalign(void** block, size_t alignment, size_t size) {
  *block = aligned_alloc(alignment, size);
  return *block == NULL;
}

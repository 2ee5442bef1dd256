// Preloaded into a test's interpreter, this counts each thread's calls to glibc's allocator,
// and the mutexes that it locks.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stddef.h>

void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* block, size_t size);
void* __libc_memalign(size_t alignment, size_t size);

static _Thread_local __attribute__((tls_model("initial-exec"))) long calls, locked;

long allocations(void) {
  return calls;
}

long locks(void) {
  return locked;
}

int pthread_mutex_lock(pthread_mutex_t* mutex) {
  static int (*lock)(pthread_mutex_t*);
  if (lock == NULL) lock = (int (*)(pthread_mutex_t*))dlsym(RTLD_NEXT, "pthread_mutex_lock");
  return ++locked, lock(mutex);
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

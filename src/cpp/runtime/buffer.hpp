// Aligned memory, allocated when a plan or a worker is made and never in its inner loops.
#pragma once

#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>

#include "runtime/index.hpp"

#if defined(__linux__)
#include <sys/mman.h>
#endif
#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#endif

namespace phasefast {

/// `count * size`, for an allocation. No machine has the memory for one that nears overflow.
inline Index allocation_size(Index count, Index size) {
  Index product;
  if (__builtin_mul_overflow(count, size, &product) || product < 0 || product > Index{1} << 60) {
    throw std::bad_alloc();
  }
  return product;
}

/// Has AddressSanitizer report any use of the bytes from `begin` up to `end`.
inline void forbid([[maybe_unused]] Index begin, [[maybe_unused]] Index end) noexcept {
#if defined(__SANITIZE_ADDRESS__)
  __asan_poison_memory_region(reinterpret_cast<void*>(begin), end - begin);
#endif
}

/// A fixed-size array of plain values that starts on a cache line.
template <class T>
class Buffer {
 public:
  Buffer() = default;

  /// `size` zeros.
  explicit Buffer(Index size) : Buffer(uninitialized(size)) { clear(); }

  static Buffer uninitialized(Index size) {
    Buffer buffer;
    buffer.size_ = size;
    const Index bytes = round_up(allocation_size(size, sizeof(T)) + 1, cache_line);
    // Aligned by hand: glibc's aligned_alloc bypasses its caches and fragments its heap.
    buffer.block_.reset(std::malloc(bytes + cache_line));
    if (!buffer.block_) throw std::bad_alloc();
    const auto address = reinterpret_cast<Index>(buffer.block_.get());
    const Index first = round_up(address, cache_line);
    buffer.data_ = reinterpret_cast<T*>(first);
    forbid(address, first);
    forbid(first + buffer.bytes(), address + bytes + cache_line);
#if defined(MADV_HUGEPAGE)
    // As numpy does. Faulting in small pages costs as much as the arithmetic done on them.
    constexpr Index two_huge_pages = 4 << 20, page = 4096;
    if (bytes >= two_huge_pages) {
      madvise(reinterpret_cast<void*>(round_up(address, page)), bytes - page, MADV_HUGEPAGE);
    }
#endif
    return buffer;
  }

  void clear() noexcept { std::memset(static_cast<void*>(data_), 0, bytes()); }

  Index size() const noexcept { return size_; }
  Index bytes() const noexcept { return size_ * Index{sizeof(T)}; }
  T* data() noexcept { return data_; }
  const T* data() const noexcept { return data_; }
  T& operator[](Index i) noexcept { return data_[i]; }
  const T& operator[](Index i) const noexcept { return data_[i]; }

 private:
  struct Free {
    void operator()(void* block) const noexcept { std::free(block); }
  };

  std::unique_ptr<void, Free> block_;
  T* data_ = nullptr;
  Index size_ = 0;
};

/// A zeroed matrix whose rows are `padded`.
template <class T>
class Rows {
 public:
  Rows() = default;
  Rows(Index count, Index size)
      : stride_(padded<T>(size)), values_(allocation_size(count, stride_)) {}

  void clear() noexcept { values_.clear(); }

  Index stride() const noexcept { return stride_; }
  T* operator[](Index row) noexcept { return values_.data() + row * stride_; }
  const T* operator[](Index row) const noexcept { return values_.data() + row * stride_; }

 private:
  Index stride_ = 0;
  Buffer<T> values_;
};

}  // namespace phasefast

// Working memory that is too large for the stack, which a thread may have little of.
#pragma once

#include <cstddef>

namespace torchrand {

// From an arena that each thread keeps. Returns must come in the reverse order.
void* borrow_scratch(size_t bytes);
void return_scratch(size_t bytes);

// An uninitialised T, for the length of a scope.
template <class T>
class Scratch {
 public:
  __attribute__((always_inline)) Scratch() : value_(static_cast<T*>(borrow_scratch(kBytes))) {}
  __attribute__((always_inline)) ~Scratch() { return_scratch(kBytes); }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  __attribute__((always_inline)) T& operator*() const { return *value_; }
  __attribute__((always_inline)) T* operator->() const { return value_; }

 private:
  static constexpr size_t kBytes = (sizeof(T) + 63) / 64 * 64;
  T* const value_;
};

// Uninitialised memory whose size is known only at run time.
class Buffer {
 public:
  explicit Buffer(size_t bytes);
  ~Buffer();
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  template <class T>
  __attribute__((always_inline)) T* as() const {
    return static_cast<T*>(memory_);
  }

 private:
  size_t bytes_;
  void* memory_;
};

}  // namespace torchrand

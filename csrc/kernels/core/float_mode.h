#pragma once

#include "core/compiler.h"

namespace torchrand::TORCHRAND_TARGET {

// Keeps subnormal numbers on this thread while it lives, so that torch.set_flush_denormal(True)
// changes no sample.
class KeepSubnormals {
 public:
  KeepSubnormals() : saved_(read()) {
    if (saved_ & kFlushBits) write(saved_ & ~kFlushBits);
  }
  ~KeepSubnormals() {
    if (saved_ & kFlushBits) write(saved_);
  }
  KeepSubnormals(const KeepSubnormals&) = delete;
  KeepSubnormals& operator=(const KeepSubnormals&) = delete;

 private:
#ifdef __aarch64__
  using Control = uint64_t;
  static constexpr Control kFlushBits = 1 << 24;
  static Control read() {
    Control control;
    asm volatile("mrs %0, fpcr" : "=r"(control));
    return control;
  }
  static void write(Control control) { asm volatile("msr fpcr, %0" : : "r"(control) : "memory"); }
#else
  using Control = uint32_t;
  static constexpr Control kFlushBits = 0x8040;
  static Control read() {
    Control control;
    asm volatile("stmxcsr %0" : "=m"(control));
    return control;
  }
  static void write(Control control) { asm volatile("ldmxcsr %0" : : "m"(control) : "memory"); }
#endif
  Control saved_;
};

}  // namespace torchrand::TORCHRAND_TARGET

// What tests can see of launches. __init__.py has the same struct.
#pragma once

#include <cstdint>

namespace torchrand::host_grid {

struct Observer {
  void (*on_launch)(const char* body, int64_t threads) = nullptr;
  int64_t only_thread = -1;  // if not negative, the one thread that a body without phases runs
};

extern "C" __attribute__((visibility("default"))) Observer observer;

}  // namespace torchrand::host_grid

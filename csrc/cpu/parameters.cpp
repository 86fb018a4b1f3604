// Compiled once per CPU target, and shared by the samplers.
#include "cpu/parameters.h"

namespace torchrand::TORCHRAND_TARGET {

template <class Value>
void read_parameters(const Parameter& parameter, int64_t first, int64_t count, Value* values) {
  if (!parameter.data) {
    const Value number = read_parameter<Value>(parameter, 0).value;
    for (int64_t i = 0; i < count; ++i) values[i] = number;
    return;
  }
  with_type(parameter.dtype, [&](auto stored) {
    const auto* data = static_cast<const decltype(stored)*>(parameter.data);
    const Role role = parameter.role;
    const auto read = [=](int64_t i, int64_t offset) TORCHRAND_LAMBDA {
      values[i] = to_working<Value>(decode(data[offset]), role).value;
    };
    if (is_contiguous(parameter.walk)) {
      for (int64_t i = 0; i < count; ++i) read(i, first + i);
      // The next batch arrives while this one is worked on.
      for (int64_t i = 0; i < count; i += 64 / sizeof stored)
        __builtin_prefetch(data + first + count + i);
    } else {
      for_each_offset(parameter.walk, first, count, read);
    }
  });
}

template void read_parameters(const Parameter&, int64_t, int64_t, float*);
template void read_parameters(const Parameter&, int64_t, int64_t, double*);
template void read_parameters(const Parameter&, int64_t, int64_t, int64_t*);

}  // namespace torchrand::TORCHRAND_TARGET

// Compiled once per CPU target, and shared by the samplers.
#include "cpu/parameters.h"

namespace torchrand::TORCHRAND_TARGET {

template <class Value>
const Value* read_parameters(const Parameter& parameter, int64_t first, int64_t count,
                             bool may_borrow, Value* buffer) {
  if (!parameter.data) {
    const Value number = read_parameter<Value>(parameter, 0, parameter.role).value;
    for (int64_t i = 0; i < count; ++i) buffer[i] = number;
    return buffer;
  }
  return with_type(parameter.dtype, [&]<class Stored>(Stored) -> const Value* {
    const auto* data = static_cast<const Stored*>(parameter.data);
    const Role role = parameter.role;
    const auto read = [=](int64_t i, int64_t offset) TORCHRAND_LAMBDA {
      buffer[i] = to_working<Value>(decode(data[offset]), role).value;
    };
    if (!is_contiguous(parameter.walk)) {
      for_each_offset(parameter.walk, first, count, read);
      return buffer;
    }
    // The next batch arrives while this one is worked on.
    for (int64_t i = 0; i < count; i += 64 / sizeof(Stored))
      __builtin_prefetch(data + first + count + i);
    if constexpr (std::is_same_v<Stored, Value>) {
      if (may_borrow) return data + first;
    }
    for (int64_t i = 0; i < count; ++i) read(i, first + i);
    return buffer;
  });
}

template const float* read_parameters(const Parameter&, int64_t, int64_t, bool, float*);
template const double* read_parameters(const Parameter&, int64_t, int64_t, bool, double*);
template const int64_t* read_parameters(const Parameter&, int64_t, int64_t, bool, int64_t*);

}  // namespace torchrand::TORCHRAND_TARGET

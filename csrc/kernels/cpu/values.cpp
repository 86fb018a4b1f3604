#include "cpu/values.h"

#include "cpu/memory.h"
#include "cpu/scratch.h"

namespace torchrand::TORCHRAND_TARGET {
namespace {

// Copies the elements at positions [first, first + count) together, as they are.
TORCHRAND_OUT_OF_LINE void gather(const Operand& operand, int64_t first, int64_t count,
                                  void* dense) {
  with_unit(size_of(operand.dtype), [&]<class Unit>(Unit) {
    const int64_t stride = operand.walk.stride[0];
    for_each_line(operand.walk, first, count, [&](int64_t done, int64_t offset, int64_t length) {
      const Unit* __restrict const from = static_cast<const Unit*>(operand.data) + offset;
      Unit* __restrict const to = static_cast<Unit*>(dense) + done;
      if (stride == 0) {
        for (int64_t i = 0; i < length; ++i) to[i] = *from;
      } else {
        for (int64_t i = 0; i < length; ++i) to[i] = from[i * stride];
      }
    });
  });
}

template <class Value>
bool holds_values(const Operand& operand) {
  return with_type(operand.dtype,
                   []<class Stored>(Stored) { return std::is_same_v<Stored, Value>; });
}

template <class Value>
void convert_values(const Operand& operand, const void* dense, int64_t count,
                    Value* __restrict to) {
  with_type(operand.dtype, [&]<class Stored>(Stored) {
    const Stored* __restrict const from = static_cast<const Stored*>(dense);
    const Role role = operand.role;
    for (int64_t i = 0; i < count; ++i) to[i] = to_working<Value>(decode(from[i]), role).value;
  });
}

// Unless the compiler is told that the arrays are apart, it converts one value at a time.
void to_floats(const double* __restrict from, int64_t count, float* __restrict to) {
  for (int64_t i = 0; i < count; ++i) to[i] = static_cast<float>(from[i]);
}

}  // namespace

template <class Value>
const Value* read_values(const Operand& operand, int64_t first, int64_t count, bool may_borrow,
                         Value* buffer) {
  if (!operand.data) {
    const Value number = read_operand<Value>(operand, 0, operand.role).value;
    for (int64_t i = 0; i < count; ++i) buffer[i] = number;
  } else if (is_contiguous(operand.walk)) {
    const int bytes = size_of(operand.dtype);
    const char* const dense = static_cast<const char*>(operand.data) + first * bytes;
    // The next batch arrives while this one is worked on.
    for (int64_t i = 0; i < count * bytes; i += 64) __builtin_prefetch(dense + count * bytes + i);
    if (may_borrow && holds_values<Value>(operand)) return reinterpret_cast<const Value*>(dense);
    convert_values(operand, dense, count, buffer);
  } else if (holds_values<Value>(operand)) {
    gather(operand, first, count, buffer);
  } else {
    const Scratch<uint64_t[kTile]> dense;
    gather(operand, first, count, *dense);
    convert_values(operand, *dense, count, buffer);
  }
  return buffer;
}

template <class Work, Rounding kRounding>
void write_values(const Work* values, int64_t count, Dtype dtype, void* output) {
  if constexpr (std::is_same_v<Work, double>) {
    if (dtype != Dtype::Float64) {
      const Scratch<float[kTile + kValueSlack]> narrow;
      to_floats(values, count, *narrow);
      return write_values(*narrow, count, dtype, output);
    }
  }
  using V = Lanes<Work, 4>;
  static_assert(kLanes<V> <= kValueSlack);
  with_stored_type<Work>(dtype, [&]<class Out>(Out) {
    for (int64_t i = 0; i < count; i += kLanes<V>) {
      store_some(static_cast<Out*>(output) + i, prepare_for<Out, kRounding>(load<V>(values + i)),
                 count - i);
    }
  });
}

template const float* read_values(const Operand&, int64_t, int64_t, bool, float*);
template const double* read_values(const Operand&, int64_t, int64_t, bool, double*);
template const int64_t* read_values(const Operand&, int64_t, int64_t, bool, int64_t*);
template void write_values(const float*, int64_t, Dtype, void*);
template void write_values(const double*, int64_t, Dtype, void*);
template void write_values(const uint32_t*, int64_t, Dtype, void*);
template void write_values(const uint64_t*, int64_t, Dtype, void*);
template void write_values<float, Rounding::Down>(const float*, int64_t, Dtype, void*);
template void write_values<double, Rounding::Down>(const double*, int64_t, Dtype, void*);

}  // namespace torchrand::TORCHRAND_TARGET

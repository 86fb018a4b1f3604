// What the op layer hands to a kernel. Plain data, shared by every target.
#pragma once

#include <cstdint>

namespace torchrand {

enum class Dtype : uint8_t {
  Float16,
  BFloat16,
  Float32,
  Float64,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
};

// Names one stream of Philox blocks. A key tensor holds these as rows of three int64.
struct Key {
  uint64_t philox_key;
  uint64_t upper;     // the high half of the counter
  uint64_t position;  // the low half of the counter, at block 0
};
inline constexpr int64_t kKeyWords = sizeof(Key) / sizeof(int64_t);

// How one or more keys are made from seeds. Null pointers add nothing.
struct KeyJob {
  uint64_t seed, seed2, step;
  const int64_t* more_seed;  // a generator's seed, while a CUDA graph is being captured
  const int64_t* more_step;  // one for each key
  bool verbatim;             // TensorFlow's layout: the three numbers are the key
};

// An array of keys in the device's memory or, if that is null, one key by value.
struct Keys {
  const Key* table;
  Key value;
};

// Maps a row-major position to an offset. Dimensions go from the innermost outwards.
inline constexpr int kMaxWalkRank = 24;  // a job has to fit in CUDA's 4 KiB of kernel arguments
struct Walk {
  int rank;  // at least 1
  int64_t size[kMaxWalkRank];
  int64_t stride[kMaxWalkRank];
};

// Decides how a parameter is rounded to the working precision: bounds go inwards.
enum class Role : uint8_t { Location, Scale, LowerBound, UpperBound };

struct Parameter {
  const void* data;  // null for a number
  uint64_t number;   // its bytes, as dtype
  Dtype dtype;
  Role role;
  Walk walk;  // from a set to its element of data
};

// A set is one value for each parameter.
inline constexpr int kMaxParameters = 5;
struct ParameterSets {
  int64_t count;
  Parameter parameter[kMaxParameters];
  bool allows_constant = false;  // a scale of zero, or equal bounds
};

// Output elements are numbered in row-major order. They fall into equal runs that read one stream
// consecutively and, independently of that, into equal stretches that share a parameter set.
struct SampleJob {
  int64_t count;
  void* output;
  Walk output_walk;

  Keys keys;
  int64_t run_length;
  Walk key_walk;    // from a run to its key
  Walk index_walk;  // from a run to its first index in the stream, less first_index
  int64_t first_index;

  int64_t set_length;
  ParameterSets sets;
};

// Each key gives `per_key` independent permutations of `length` items.
struct Permutations {
  Keys keys;
  int64_t key_count, per_key, length;
};

// Writes entries start, start + stride, ... of each key's first permutation.
struct OrderJob {
  Permutations permutations;
  int64_t start, stride, count;
  void* output;  // [key_count, count]
  bool wide;     // int64, or else int32
};

// Contiguous arrays of [key_count, outer, length, inner] units, reordered along `length`.
struct Rearrangement {
  const void* input;
  void* output;
  int64_t outer, inner;
  int unit_bytes;  // 1, 2, 4, 8 or 16
};

// Every 1-D slice gets a permutation of its own.
struct ShuffleJob {
  Permutations permutations;
  Rearrangement data;
};

// All slices under one key follow that key's row of a ready table.
struct GatherJob {
  const void* orders;  // [key_count, length]
  bool wide;
  int64_t key_count, length;
  Rearrangement data;
};

}  // namespace torchrand

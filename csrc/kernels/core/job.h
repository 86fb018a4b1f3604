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
  Bool,
};

// Names one stream of Philox blocks. A key tensor holds these as rows of three int64.
struct Key {
  uint64_t philox_key;
  uint64_t upper;     // the high half of the counter
  uint64_t position;  // the low half of the counter, at block 0
};
inline constexpr int64_t kKeyWords = sizeof(Key) / sizeof(int64_t);

// One of the three numbers that key k is made from: number + more[k * stride].
struct KeyTerm {
  uint64_t number;
  const int64_t* more = nullptr;
  int64_t stride = 0;
};

struct KeyJob {
  KeyTerm seed, seed2, step;
  bool verbatim = false;  // TensorFlow's layout: the three numbers are the key
};

// An array of keys in the device's memory or, if that is null, one key by value.
struct Keys {
  const Key* table;
  Key value;
  const KeyJob* job = nullptr;  // for a CPU, in place of a table: keys to make as they are needed
};

// Maps a row-major position to an offset. Dimensions go from the innermost outwards.
inline constexpr int kMaxWalkRank = 24;  // a job has to fit in CUDA's 4 KiB of kernel arguments
struct Walk {
  int rank;  // at least 1
  int64_t size[kMaxWalkRank];
  int64_t stride[kMaxWalkRank];
};

// Where each item of an array finds its random words. An item is an element or, for a row op, a
// row. In row-major order, items fall into equal runs that read one key's stream consecutively.
// That covers one key, a key for each leading index, and a window into a larger array.
struct Streams {
  Keys keys;
  int64_t run_length;
  Walk key_walk;    // from a run to its key
  Walk index_walk;  // from a run to its first index in the stream, less first_index
  int64_t first_index;
};

// Decides how an operand is rounded to the working precision: bounds go inwards.
enum class Role : uint8_t { Location, Scale, LowerBound, UpperBound };

// A number or a tensor that a kernel reads.
struct Operand {
  const void* data;  // null for a number
  uint64_t number;   // its bytes, as dtype
  Dtype dtype;
  Role role;
  Walk walk;  // from a position to its element of data
};

// Samplers

// A set is one value for each parameter.
inline constexpr int kMaxParameters = 5;
struct ParameterSets {
  int64_t count;
  Operand parameter[kMaxParameters];
  Dtype dtype;                   // of the samples
  bool allows_constant = false;  // a scale of zero, or equal bounds
};

// Element e, in row-major order, is sampled with set e / set_length.
struct SampleJob {
  int64_t count;
  void* output;
  Walk output_walk;
  Streams streams;
  int64_t set_length;
  ParameterSets sets;
};

// Maps

// Element e of each output is a function of element e of each input. Outputs are contiguous.
inline constexpr int kMaxMapInputs = 9, kMaxMapOutputs = 8;
struct MapJob {
  int64_t count;
  int input_count, output_count;
  Operand input[kMaxMapInputs];
  void* output[kMaxMapOutputs];
  Dtype dtype;     // of the outputs
  double setting;  // what the map's plan is made from
  Streams streams;
};

// Rows

// A permutation of `length` items for each row.
struct Permutations {
  int64_t rows, length;
  Streams streams;
};

// Writes entries start, start + stride, ... of each permutation.
struct OrderJob {
  Permutations permutations;
  int64_t start, stride, count;
  void* output;  // [rows, count]
  bool wide;     // int64, or else int32
};

// Contiguous arrays of [outer, length, inner] units, reordered along `length`.
struct Rearrangement {
  const void* input;
  void* output;
  int64_t outer, inner;
  int unit_bytes;  // 1, 2, 4, 8 or 16
};

// Each of the outer * inner slices is a row.
struct ShuffleJob {
  Permutations permutations;
  Rearrangement data;
};

// The outer indices fall into equal groups, each of which follows one ready order.
struct GatherJob {
  const void* orders;  // [order_count, length]
  bool wide;
  int64_t order_count, length;
  Rearrangement data;
};

// What a CPU's first pass learns of a row. It starts as zeros.
struct Survey {
  uint64_t peak;      // the greatest value, in bits that order as the values do
  uint64_t drawable;  // how many have a positive weight
};

// Rows of weights, or of their logarithms.
struct Weights {
  const void* data;
  Dtype dtype;
  bool are_logits;
  int64_t rows, length, stride;
  Walk row_walk;
  Survey* surveys;
};

// Draws `samples` indices from each row. With replacement, the items of `streams` are the samples.
// Without, they are the weights.
struct ChoiceJob {
  Weights weights;
  int64_t samples;
  Streams streams;
  int64_t* output;
  void* workspace;
  bool is_race;  // without replacement
};

}  // namespace torchrand

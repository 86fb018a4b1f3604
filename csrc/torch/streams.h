// How every kind of kernel takes its keys and its window.
#pragma once

#include "torch/checks.h"

namespace torchrand {

void check_key(const char* op, const Tensor& key);

// Checks that too, and that the key is where the tensor is.
void check_key_beside(const char* op, const Tensor& key, const char* argument,
                      const Tensor& tensor);

// The shape of a key tensor without its last dimension, and then `size`.
Shape shape_per_key(const Tensor& key, const SymInt& size);

// Keys as a kernel takes them: one, or one for each index of the leading dimensions.
struct KeyArray {
  Keys keys{};
  c10::DimVector shape;
  std::optional<KeyJob> job;
  std::array<Tensor, 3> owners;  // of what `keys` or `job` point at

  KeyArray() = default;
  KeyArray(const char* op, const Tensor& key);

  // With its own copy of anything that shares memory with a tensor about to be filled.
  KeyArray apart_from(const Tensor& tensor) &&;
};

// A schema's `logical_shape, offsets`: an array as a box within a larger one, such as a shard
// within a DTensor. Parameters and keys are then those of the whole.
struct Window {
  bool is_given = false;
  Shape logical_shape, offsets;

  SymIntArrayRef whole(SymIntArrayRef shape) const { return is_given ? logical_shape : shape; }
  int64_t offset(size_t dim) const { return is_given ? offsets[dim].expect_int() : 0; }
  void check_holds(const char* op, SymIntArrayRef shape) const;
};

// Refuses keys whose leading sizes are not the whole array's or 1.
void check_keys_lead(const char* op, const KeyArray& keys, SymIntArrayRef whole_shape);

// For an array of items that is not empty.
void describe_streams(Streams& streams, const KeyArray& keys, IntArrayRef shape,
                      const Window& window = {});

}  // namespace torchrand

#include "torch/streams.h"

#include "torch/layout.h"

namespace torchrand {

void check_key(const char* op, const Tensor& key) {
  check_int64(op, "key", key);
  TORCHRAND_REQUIRE(op, key.dim() > 0 && key.sym_size(-1) == kKeyWords,
                    "key must end in a dimension of 3, got shape=", key.sym_sizes());
}

void check_key_beside(const char* op, const Tensor& key, const char* argument,
                      const Tensor& tensor) {
  check_key(op, key);
  TORCHRAND_REQUIRE(op, key.device() == tensor.device(), "key is on device=", key.device(), " but ",
                    argument, " is on ", tensor.device());
}

Shape shape_per_key(const Tensor& key, const SymInt& size) {
  Shape shape(key.sym_sizes().begin(), key.sym_sizes().end());
  shape.back() = size;
  return shape;
}

KeyArray::KeyArray(const char* op, const Tensor& key) {
  check_key(op, key);
  owners[0] = key.resolve_neg().contiguous();
  shape.assign(key.sizes().begin(), key.sizes().end() - 1);
  keys.table = static_cast<const Key*>(owners[0].const_data_ptr());
}

KeyArray KeyArray::apart_from(const Tensor& tensor) && {
  for (Tensor& owner : owners) {
    if (!owner.defined() || !owner.is_alias_of(tensor)) continue;
    const void* const shared = owner.const_data_ptr();
    owner = owner.clone();
    if (!job) keys.table = static_cast<const Key*>(owner.const_data_ptr());
    for (KeyTerm KeyJob::* term : {&KeyJob::seed, &KeyJob::seed2, &KeyJob::step}) {
      if (job && ((*job).*term).more == shared)
        ((*job).*term).more = owner.const_data_ptr<int64_t>();
    }
  }
  return std::move(*this);
}

void Window::check_holds(const char* op, SymIntArrayRef shape) const {
  if (!is_given) return;
  check_shape(op, "logical_shape", logical_shape, 1);
  bool inside = logical_shape.size() == shape.size() && offsets.size() == shape.size();
  for (size_t dim = 0; inside && dim < shape.size(); ++dim) {
    inside = offsets[dim] >= 0 && shape[dim] <= logical_shape[dim] &&
             offsets[dim] <= logical_shape[dim] - shape[dim];
  }
  TORCHRAND_REQUIRE(op, inside, "shape=", shape, " at offsets=", SymIntArrayRef(offsets),
                    " does not lie within logical_shape=", SymIntArrayRef(logical_shape));
}

void check_keys_lead(const char* op, const KeyArray& keys, SymIntArrayRef whole_shape) {
  for (size_t dim = 0; dim < keys.shape.size(); ++dim) {
    TORCHRAND_REQUIRE(
        op,
        dim < whole_shape.size() && (whole_shape[dim] == keys.shape[dim] || keys.shape[dim] == 1),
        "step or key has shape=", IntArrayRef(keys.shape), ", which does not lead ", whole_shape);
  }
}

void describe_streams(Streams& streams, const KeyArray& keys, IntArrayRef shape,
                      const Window& window) {
  const size_t rank = shape.size(), key_rank = keys.shape.size();
  c10::DimVector index_strides(rank, 0), key_strides(rank, 0);
  streams.keys = keys.keys;
  if (keys.job) streams.keys.job = &*keys.job;
  streams.first_index = 0;
  for (int64_t dim = rank - 1, index_stride = 1, key_stride = 1; dim >= 0; --dim) {
    if (dim >= static_cast<int64_t>(key_rank)) {
      index_strides[dim] = index_stride;
      streams.first_index += window.offset(dim) * index_stride;
      index_stride *= window.is_given ? window.logical_shape[dim].expect_int() : shape[dim];
    } else if (keys.shape[dim] != 1) {
      key_strides[dim] = key_stride;
      streams.keys.table += window.offset(dim) * key_stride;
      key_stride *= keys.shape[dim];
    }
  }
  // A run is the trailing dimensions over which the index just counts up.
  size_t outer_rank = rank;
  streams.run_length = 1;
  while (outer_rank > 0 &&
         (shape[outer_rank - 1] == 1 || index_strides[outer_rank - 1] == streams.run_length)) {
    streams.run_length *= shape[--outer_rank];
  }
  make_walk(streams.index_walk, shape.slice(0, outer_rank), index_strides);
  make_walk(streams.key_walk, shape.slice(0, outer_rank), key_strides);
}

}  // namespace torchrand

#include "ops/draw.h"

#include <ATen/MemoryOverlap.h>
#include <c10/util/accumulate.h>

#include <bit>
#include <charconv>
#include <mutex>

#include "core/parameters.h"
#include "cpu/threads.h"
#include "ops/layout.h"

namespace torchrand {
namespace {

using c10::DimVector;
using c10::IntArrayRef;

// In the order of Dtype.
constexpr ScalarType kScalarTypes[] = {at::kHalf, at::kBFloat16, at::kFloat,  at::kDouble,
                                       at::kChar, at::kShort,    at::kInt,    at::kLong,
                                       at::kByte, at::kUInt16,   at::kUInt32, at::kUInt64};

std::optional<Dtype> to_dtype(ScalarType type) {
  const auto found = std::ranges::find(kScalarTypes, type);
  if (found == std::end(kScalarTypes)) return std::nullopt;
  return static_cast<Dtype>(found - kScalarTypes);
}

std::string supported_dtypes(const SamplerSpec& spec) {
  std::string names;
  for (const ScalarType type : kScalarTypes) {
    if (!spec.kernels(host_target(), *to_dtype(type)).fill) continue;
    names += (names.empty() ? "" : ", ") + dtype_name(type);
  }
  return names;
}

// A 1-D parameter runs along dimension 0; any other has the output's rank, or none.
int64_t stride_along(const Tensor& parameter, size_t dim) {
  const auto at = static_cast<int64_t>(dim);
  return parameter.defined() && at < parameter.dim() && parameter.size(at) != 1
             ? parameter.stride(at)
             : 0;
}

// It goes to the kernel by value, as a number does.
bool is_one_host_value(const Tensor& parameter) {
  return parameter.is_cpu() && parameter.numel() == 1;
}

// Undoes expand(), which a copy would otherwise carry out.
Tensor without_repeats(Tensor parameter) {
  for (int64_t dim = 0; dim < parameter.dim(); ++dim) {
    if (parameter.stride(dim) == 0) parameter = parameter.narrow(dim, 0, 1);
  }
  return parameter;
}

bool varies_along(const Arguments& arguments, size_t dim) {
  return std::ranges::any_of(
      arguments, [&](const Argument& argument) { return stride_along(argument.tensor, dim) != 0; });
}

// A value that no rule objects to, for a parameter that cannot be read yet.
c10::Scalar harmless_value(Role role, Dtype dtype) {
  return scalar::with_type(dtype, [&]<class Out>(Out) -> c10::Scalar {
    if (role == Role::Location) return 0;
    if constexpr (scalar::Integer<Out>) {
      if (role == Role::LowerBound) return int64_t{std::numeric_limits<Out>::min()};
      return static_cast<int64_t>(
          std::min<uint64_t>(std::numeric_limits<Out>::max(), INT64_MAX - 1) + 1);
    } else {
      if (role == Role::Scale) return double{scalar::kLargest<scalar::Working<Out>>};
      const double largest = scalar::kLargest<Out>;
      return role == Role::LowerBound ? -largest : largest;
    }
  });
}

void describe_number(Parameter& parameter, const c10::Scalar& number) {
  parameter.data = nullptr;
  parameter.dtype = number.isFloatingPoint()       ? Dtype::Float64
                    : number.type() == at::kUInt64 ? Dtype::UInt64
                                                   : Dtype::Int64;
  parameter.number = parameter.dtype == Dtype::Float64  ? std::bit_cast<uint64_t>(number.toDouble())
                     : parameter.dtype == Dtype::UInt64 ? number.toUInt64()
                                                        : number.toLong();
}

// The shortest text that reads back as the same value.
std::string value_text(const Parameter& parameter, int64_t set) {
  return scalar::with_type(parameter.dtype, [&]<class Stored>(Stored) {
    char text[32];
    const auto value =
        scalar::decode(scalar::stored_value<Stored>(parameter, scalar::offset_of(parameter, set)));
    return std::string(text, std::to_chars(text, std::end(text), value).ptr);
  });
}

void replace(std::string& text, const std::string& placeholder, const std::string& replacement) {
  const size_t at = text.find(placeholder);
  if (at != std::string::npos) text.replace(at, placeholder.size(), replacement);
}

// Finds the trailing dimensions over which the stream index just counts up.
void describe_streams(SampleJob& job, IntArrayRef sizes, IntArrayRef logical_sizes,
                      IntArrayRef offsets, const KeyArray& keys) {
  const size_t rank = sizes.size(), key_rank = keys.shape.size();
  DimVector index_strides(rank, 0), key_strides(rank, 0);
  job.keys = keys.keys;
  job.first_index = 0;
  for (int64_t dim = rank - 1, index_stride = 1, key_stride = 1; dim >= 0; --dim) {
    const int64_t offset = offsets.empty() ? 0 : offsets[dim];
    if (dim >= static_cast<int64_t>(key_rank)) {
      index_strides[dim] = index_stride;
      job.first_index += offset * index_stride;
      index_stride *= logical_sizes[dim];
    } else if (keys.shape[dim] != 1) {
      key_strides[dim] = key_stride;
      job.keys.table += offset * key_stride;
      key_stride *= keys.shape[dim];
    }
  }
  size_t outer_rank = rank;
  job.run_length = 1;
  while (outer_rank > 0 &&
         (sizes[outer_rank - 1] == 1 || index_strides[outer_rank - 1] == job.run_length)) {
    job.run_length *= sizes[--outer_rank];
  }
  make_walk(job.index_walk, sizes.slice(0, outer_rank), index_strides);
  make_walk(job.key_walk, sizes.slice(0, outer_rank), key_strides);
}

}  // namespace

Draw::Draw(const SamplerSpec& spec, const char* op, Arguments arguments, SymIntArrayRef shape,
           ScalarType dtype, Device device, std::optional<Window> window)
    : spec_(spec),
      op_(op),
      arguments_(std::move(arguments)),
      shape_(shape.begin(), shape.end()),
      scalar_type_(dtype),
      device_(device),
      window_(std::move(window)) {
  const auto known = to_dtype(dtype);
  TORCHRAND_REQUIRE_TYPE(op, known && spec.kernels(host_target(), *known).fill,
                         "dtype=", dtype_name(dtype), " is not one of ", supported_dtypes(spec));
  dtype_ = *known;
  check_shape(op, "shape", shape, c10::elementSize(dtype));
  if (window_) {
    const SymIntArrayRef whole = window_->logical_shape, offsets = window_->offsets;
    check_shape(op, "logical_shape", whole, 1);
    bool inside = whole.size() == shape.size() && offsets.size() == shape.size();
    for (size_t dim = 0; inside && dim < shape.size(); ++dim) {
      inside =
          offsets[dim] >= 0 && shape[dim] <= whole[dim] && offsets[dim] <= whole[dim] - shape[dim];
    }
    TORCHRAND_REQUIRE(op, inside, "shape=", shape, " at offsets=", offsets,
                      " does not lie within logical_shape=", whole);
  }
  for (size_t k = 0; k < arguments_.size(); ++k) check_argument(spec.parameters[k], arguments_[k]);
}

void Draw::check_argument(const ParameterSpec& parameter, Argument& argument) const {
  const char* const name = parameter.name;
  const Tensor& tensor = argument.tensor;
  if (!tensor.defined()) {
    const bool has_default = parameter.fallback && (at::isFloatingType(scalar_type_) ||
                                                    parameter.role != Role::UpperBound);
    TORCHRAND_REQUIRE(op_, argument.number || has_default, name,
                      " is required for dtype=", dtype_name(scalar_type_));
    if (!argument.number) argument.number = *parameter.fallback;
    TORCHRAND_REQUIRE_TYPE(op_, !argument.number->isComplex(), name, " must be real, got ",
                           argument.number->toComplexDouble());
    return;
  }
  check_tensor(op_, name, tensor);
  TORCHRAND_REQUIRE_TYPE(op_, to_dtype(tensor.scalar_type()), name,
                         " must hold real numbers, got dtype=", dtype_name(tensor.scalar_type()));
  TORCHRAND_REQUIRE(op_, tensor.is_cpu() || tensor.device() == device_ || device_.is_meta(), name,
                    " is on device=", tensor.device(), " but the output is on ", device_);
  const SymIntArrayRef given = tensor.sym_sizes(), wanted = logical_shape();
  TORCHRAND_REQUIRE(op_, given.size() <= 1 || given.size() == wanted.size(), name,
                    " has shape=", given, ", whose rank is ambiguous for an output of shape ",
                    wanted,
                    ". Pass a scalar, one value for each index of dimension 0, or a tensor of the "
                    "output's rank (add dimensions of size 1 with None or unsqueeze)");
  for (size_t dim = 0; dim < given.size(); ++dim) {
    const SymInt size = dim < wanted.size() ? wanted[dim] : 1;
    TORCHRAND_REQUIRE(
        op_, (given[dim].sym_eq(size) | given[dim].sym_eq(1)).expect_true(__FILE__, __LINE__), name,
        " has shape=", given, ", but its dimension ", dim, " must have length 1 or ", size,
        " for an output of shape ", wanted,
        given.size() < wanted.size() ? " (a 1-D parameter runs along dimension 0)" : "");
  }
}

void Draw::describe_sets(ParameterSets& sets, const Arguments& arguments, IntArrayRef sizes) const {
  sets.count = c10::multiply_integers(sizes);
  // No integer lies between equal bounds, which matters only if one is asked for.
  sets.allows_constant = at::isFloatingType(scalar_type_)
                             ? spec_.allows_constant
                             : std::ranges::any_of(logical_shape(), [](const SymInt& size) {
                                 return size.maybe_as_int().value_or(0) == 0;
                               });
  for (size_t k = 0; k < arguments.size(); ++k) {
    Parameter& parameter = sets.parameter[k];
    parameter.role = spec_.parameters[k].role;
    const Tensor& tensor = arguments[k].tensor;
    if (!tensor.defined()) {
      describe_number(parameter, *arguments[k].number);
      continue;
    }
    parameter.dtype = *to_dtype(tensor.scalar_type());
    if (is_one_host_value(tensor)) {
      parameter.data = nullptr;
      std::memcpy(&parameter.number, tensor.const_data_ptr(), tensor.itemsize());
      continue;
    }
    DimVector strides(sizes.size());
    for (size_t dim = 0; dim < sizes.size(); ++dim) strides[dim] = stride_along(tensor, dim);
    make_walk(parameter.walk, sizes, strides);
    int64_t first = 0;
    for (size_t dim = 0; window_ && dim < shape_.size(); ++dim) {
      first += window_->offsets[dim].expect_int() * stride_along(tensor, dim);
    }
    parameter.data = static_cast<const char*>(tensor.const_data_ptr()) + first * tensor.itemsize();
  }
}

void Draw::check_values(bool read_tensors) const {
  // A window with no elements may start past the end of a parameter.
  read_tensors = read_tensors && !(window_ && std::ranges::count(shape_, SymInt(0)) > 0);
  Arguments readable = arguments_;
  for (size_t k = 0; k < readable.size(); ++k) {
    Argument& argument = readable[k];
    const Tensor& tensor = argument.tensor;
    if (tensor.defined()
            ? !(read_tensors && is_ordinary(tensor) && tensor.is_cpu() && tensor.numel() > 0)
            : argument.number->isSymbolic()) {
      argument = {harmless_value(spec_.parameters[k].role, dtype_), {}};
    }
  }
  DimVector sizes(shape_.size(), 1);
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    if (varies_along(readable, dim)) sizes[dim] = shape_[dim].expect_int();
  }
  ParameterSets sets;
  describe_sets(sets, readable, sizes);

  const auto check = spec_.kernels(host_target(), dtype_).check;
  Violation first{};
  std::mutex mutex;
  parallel_for(sets.count, 4 * kGrain, [&](int64_t begin, int64_t end) {
    const Violation found = check(sets, begin, end);
    if (!found.rule) return;
    const std::lock_guard lock(mutex);
    if (!first.rule || found.set < first.set) first = found;
  });
  if (first.rule) report(first, sets, readable, sizes);
}

void Draw::report(const Violation& violation, const ParameterSets& sets, const Arguments& checked,
                  IntArrayRef sizes) const {
  std::string message = violation.rule;
  for (size_t k = 0; k < checked.size(); ++k) {
    const bool stood_in = arguments_[k].tensor.defined() && !checked[k].tensor.defined();
    const std::string name = spec_.parameters[k].name;
    replace(message, c10::str("{", k, "}"),
            stood_in ? name : name + "=" + value_text(sets.parameter[k], violation.set));
  }
  replace(message, "{dtype}", dtype_name(scalar_type_));
  replace(message, "{working}", scalar_type_ == at::kDouble ? "float64" : "float32");
  if (sets.count > 1) {
    DimVector index(sizes.size());
    for (int64_t dim = std::ssize(sizes) - 1, rest = violation.set; dim >= 0;
         rest /= sizes[dim--]) {
      index[dim] = rest % sizes[dim] + (window_ ? window_->offsets[dim].expect_int() : 0);
    }
    message += c10::str(" (at output index ", IntArrayRef(index), ")");
  }
  C10_THROW_ERROR(ValueError, c10::str("torchrand.", op_, ": ", message));
}

void Draw::check_target(const Tensor& target) {
  TORCHRAND_REQUIRE(op_,
                    target.is_contiguous() || !overlaps_itself(target.sizes(), target.strides()),
                    "tensor has elements that overlap in memory (shape=", target.sizes(),
                    ", strides=", target.strides(), "); clone it first");
  for (size_t k = 0; k < arguments_.size(); ++k) {
    Tensor& parameter = arguments_[k].tensor;
    if (!parameter.defined() || !parameter.is_alias_of(target)) continue;
    const auto overlap = at::get_overlap_status(target, parameter);
    TORCHRAND_REQUIRE(
        op_, overlap == at::MemOverlapStatus::No || overlap == at::MemOverlapStatus::TooHard,
        spec_.parameters[k].name, " overlaps tensor in memory; clone it first");
    if (overlap == at::MemOverlapStatus::TooHard) parameter = parameter.clone();
  }
}

void Draw::fill(const Tensor& output, const KeyArray& keys) const {
  const IntArrayRef sizes = output.sizes(),
                    logical_sizes = C10_AS_INTARRAYREF_SLOW(logical_shape());
  keys.check_leads(op_, logical_sizes);
  if (output.numel() == 0) return;

  Arguments on_device = arguments_;
  for (Argument& argument : on_device) {
    if (argument.tensor.defined() && argument.tensor.device() != device_ &&
        !is_one_host_value(argument.tensor)) {
      argument.tensor = bring_to(device_, without_repeats(argument.tensor));
    }
  }

  SampleJob job;
  job.count = output.numel();
  job.output = output.mutable_data_ptr();
  make_walk(job.output_walk, sizes, output.strides());
  describe_streams(job, sizes, logical_sizes,
                   window_ ? C10_AS_INTARRAYREF_SLOW(window_->offsets) : IntArrayRef(), keys);
  size_t set_rank = sizes.size();
  while (set_rank > 0 && !varies_along(on_device, set_rank - 1)) --set_rank;
  describe_sets(job.sets, on_device, sizes.slice(0, set_rank));
  job.set_length = job.count / job.sets.count;

  const Launcher launcher(device_);
  spec_.kernels(launcher.target, dtype_).fill(job, launcher.stream);
}

}  // namespace torchrand

#include "torch/choosing.h"

#include <ATen/ops/_assert_async.h>

#include "rows/race.h"
#include "rows/weights.h"
#include "torch/devices.h"
#include "torch/layout.h"

namespace torchrand {
namespace {

Tensor first_to_arrive(const Tensor& times, int64_t samples) {
  const int64_t mask = scalar::index_mask(times.size(-1));
  const Tensor first = std::get<0>(times.topk(samples, -1, /*largest=*/false));
  at::_assert_async(first.select(-1, -1).lt(scalar::kNever - mask).all(),
                    "torchrand: a row has too few positive weights");
  return first.bitwise_and_(mask);
}

}  // namespace

ChoiceCall::ChoiceCall(const char* op, const Tensor& weights, bool are_logits, SymInt samples,
                       bool replacement, Window window)
    : op_(op),
      argument_(are_logits ? "logits" : "weights"),
      weights_(weights),
      samples_(std::move(samples)),
      is_race_(!replacement),
      window_(std::move(window)) {
  described_.are_logits = are_logits;
  check_tensor(op, argument_, weights);
  const auto dtype = to_dtype(weights.scalar_type());
  TORCHRAND_REQUIRE_TYPE(op, dtype && (!are_logits || weights.is_floating_point()), argument_,
                         " must hold ", are_logits ? "floats" : "real numbers",
                         ", got dtype=", dtype_name(weights.scalar_type()));
  TORCHRAND_REQUIRE(
      op, weights.dim() > 0 && holds(weights.sym_size(-1).sym_gt(0)), argument_,
      " needs a last dimension with something to draw, got shape=", weights.sym_sizes());
  TORCHRAND_REQUIRE(op, holds(samples_.sym_ge(0)), "num_samples=", samples_, " cannot be negative");
  TORCHRAND_REQUIRE(op, replacement || holds(samples_.sym_le(weights.sym_size(-1))),
                    "num_samples=", samples_, " cannot be drawn without replacement from ",
                    weights.sym_size(-1), " weights");
  check_shape(op, "the output's shape", output_shape(), sizeof(int64_t));
  window_.check_holds(op, weights.sym_sizes());
  TORCHRAND_REQUIRE(op, !window_.is_given || window_.logical_shape.back() == weights.sym_size(-1),
                    "logical_shape must have the last size of ", argument_);
}

Shape ChoiceCall::output_shape() const {
  Shape shape(rows_shape());
  shape.push_back(samples_);
  return shape;
}

void ChoiceCall::survey() {
  is_race_ = is_race_ && samples_ > 1;  // one draw is the same either way
  if (weights_.numel() == 0) return;
  if (weights_.is_neg()) weights_ = weights_.detach().resolve_neg();
  Weights& weights = described_;
  weights.data = weights_.const_data_ptr();
  weights.dtype = *to_dtype(weights_.scalar_type());
  weights.length = weights_.size(-1), weights.stride = weights_.stride(-1);
  weights.rows = weights_.numel() / weights.length;
  make_walk(weights.row_walk, weights_.sizes().slice(0, weights_.dim() - 1), weights_.strides());
  if (!weights_.is_cpu()) return;
  surveys_ = allocate({weights.rows * int64_t{sizeof(Survey)}}, at::kByte, at::kCPU);
  weights.surveys = static_cast<Survey*>(surveys_.mutable_data_ptr());
  std::fill_n(weights.surveys, weights.rows, Survey{});
  host_target().choice().survey(weights);
  for (int64_t row = 0; row < weights.rows; ++row) {
    if (!scalar::can_give(weights.surveys[row], is_race_ ? samples_.expect_int() : 1))
      refuse_row(row);
  }
}

void ChoiceCall::refuse_row(int64_t row) const {
  c10::DimVector index(weights_.dim() - 1);
  Tensor values = weights_.detach();
  for (int64_t dim = std::ssize(index) - 1, rest = row; dim >= 0; rest /= weights_.size(dim--)) {
    index[dim] = rest % weights_.size(dim);
    values = values.select(dim, index[dim]);
    index[dim] += window_.offset(dim);
  }
  values = values.to(at::kDouble);
  for (int64_t i = 0; i < values.size(0); ++i) {
    const double value = values.const_data_ptr<double>()[i * values.stride(0)];
    if (scalar::flaws_as_infinity(value, described_.are_logits) < INFINITY) continue;
    index.push_back(i);
    TORCHRAND_REQUIRE(op_, false, argument_, IntArrayRef(index), "=", value, " must be ",
                      described_.are_logits ? "finite or -inf" : "finite and not negative");
  }
  const std::string name = index.empty() ? argument_ : c10::str(argument_, IntArrayRef(index));
  const uint64_t drawable = described_.surveys[row].drawable;
  TORCHRAND_REQUIRE(op_, drawable > 0, name, " has nothing to draw: every value is ",
                    described_.are_logits ? "-inf" : "0");
  TORCHRAND_REQUIRE(op_, false, name, " has only ", drawable,
                    " positive values, so num_samples=", samples_,
                    " cannot be drawn without replacement");
}

Tensor ChoiceCall::choose(const KeyArray& keys) const {
  check_keys_lead(op_, keys, window_.whole(weights_.sym_sizes()).slice(0, weights_.dim() - 1));
  const Device device = weights_.device();
  const Shape shape = output_shape();
  if (weights_.numel() == 0 || samples_ == 0) return allocate(shape, at::kLong, device);
  const Launcher launcher(device);
  const ChoiceKernels kernels = launcher->choice();
  ChoiceJob job;
  job.weights = described_;
  job.samples = samples_.expect_int();
  job.is_race = is_race_;
  const bool writes_times = is_race_ && !kernels.race_selects(job);
  const Tensor output = allocate(writes_times ? weights_.sym_sizes() : shape, at::kLong, device);
  job.output = output.mutable_data_ptr<int64_t>();
  const c10::DataPtr workspace = allocate_workspace(kernels.workspace_bytes(job), device);
  job.workspace = workspace.get();

  Window window = window_;
  if (window.is_given && !is_race_) window.logical_shape.back() = samples_;
  describe_streams(job.streams, keys, (is_race_ ? weights_ : output).sizes(), window);
  (is_race_ ? kernels.race : kernels.with_replacement)(job, launcher.queue);
  return writes_times ? first_to_arrive(output, job.samples) : output;
}

}  // namespace torchrand

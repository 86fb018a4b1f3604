// The functions of distributions.TruncatedNormal. One op gives a value. A second gives its
// derivatives, a row for each wanted argument, and is what both ops are differentiated with.
#include <ATen/ops/ones_like.h>

#include <bit>

#include "core/law.h"
#include "torch/devices.h"
#include "torch/gradients.h"
#include "torch/map.h"
#include "torch/register.h"

namespace torchrand {
namespace {

// Both ops take the function and its arguments. For derivatives, three more follow: a weight, the
// column of the Hessian if not the gradient, and a bit for each argument that is to have a row.
constexpr size_t kFirstArgument = 1, kWeight = kFirstArgument + kMaxLawArguments,
                 kColumn = kWeight + 1;
constexpr const char* kArgumentNames[] = {"loc", "scale", "low", "high", "a", "b", "c", "d"};

// The least and the most arguments of each LawFunction.
constexpr std::pair<size_t, size_t> kArgumentCounts[] = {{5, 5}, {5, 5}, {5, 6}, {4, 4},
                                                         {4, 4}, {4, 4}, {4, 4}, {8, 8}};

// The arguments' promoted dtype, unless autograd needs a wider one. It may sum a gradient over many
// samples, and it multiplies the unused rows of a column by 0, so those must not overflow.
ScalarType result_dtype(c10::ArrayRef<IValue> arguments) {
  const bool is_value = arguments.size() == kWeight;
  if (!is_value && !arguments[kColumn].isNone()) return at::kDouble;
  Parameters given;
  for (size_t k = kFirstArgument; k < kWeight && arguments[k].isTensor(); ++k)
    given.push_back({{}, arguments[k].toTensor()});
  const ScalarType promoted = *promoted_dtype(given);
  return is_value ? promoted : c10::promoteTypes(promoted, at::kFloat);
}

// A checked call of either op.
class LawCall {
 public:
  explicit LawCall(Arguments& arguments) : op_(arguments.op) {
    const auto number = arguments.next<int64_t>();
    TORCHRAND_REQUIRE(op_, number >= 0 && number < std::ssize(kArgumentCounts), "function=", number,
                      " must be from 0 to ", std::size(kArgumentCounts) - 1);
    function = static_cast<LawFunction>(number);
    const auto [least, most] = kArgumentCounts[number];
    for (size_t k = 0; k < kMaxLawArguments; ++k) {
      const Tensor tensor = arguments.next<Tensor>();
      if (k >= least && !tensor.defined()) continue;
      TORCHRAND_REQUIRE_TYPE(op_, k < most, "function=", number, " takes no ", kArgumentNames[k]);
      inputs_.push_back(checked(kArgumentNames[k], tensor));
      TORCHRAND_REQUIRE_TYPE(
          op_, k > 0 || tensor.is_floating_point(),
          "loc must be floating-point, got dtype=", dtype_name(tensor.scalar_type()));
    }
    dtype_ = result_dtype(arguments.values);
    inputs_.insert(inputs_.begin(), {1.0, {}});
  }

  int64_t argument_count() const { return inputs_.size() - 1; }
  const Tensor& argument(size_t k) const { return inputs_[k + 1].tensor; }
  void set_weight(const Tensor& weight) { inputs_[0] = checked("weight", weight); }

  Tensor allocate_result(SymIntArrayRef leading_sizes) const {
    const Device device = *common_device(inputs_);
    for (const auto& [number, tensor] : inputs_) {
      TORCHRAND_REQUIRE(
          op_, number || tensor.device() == device || (tensor.is_cpu() && !tensor.dim()),
          "the tensors must be on one device, got ", device, " and ", tensor.device());
    }
    Shape whole(leading_sizes);
    whole.append(shape_);
    check_shape(op_, "the result's shape", whole, c10::elementSize(dtype_));
    return allocate(whole, dtype_, device);
  }

  void run(int part, int wanted, c10::ArrayRef<Tensor> outputs) const {
    const double setting = LawRequest{function, part, wanted}.to_setting();
    MapCall{&Target::truncated_normal_law, inputs_, setting}.run(outputs);
  }

  LawFunction function;

 private:
  // Also broadcasts the call's shape with the tensor's.
  Parameter checked(const char* name, const Tensor& tensor) {
    check_tensor(op_, name, tensor);
    TORCHRAND_REQUIRE_TYPE(op_, to_dtype(tensor.scalar_type()), name,
                           " must hold real numbers, got dtype=", dtype_name(tensor.scalar_type()));
    broadcast_into(shape_, op_, name, tensor);
    return {{}, tensor.resolve_neg()};
  }

  const char* op_;
  Parameters inputs_;  // the weight, and then the arguments
  Shape shape_;
  ScalarType dtype_;
};

IValue law_value(Arguments& arguments) {
  const LawCall call(arguments);
  const Tensor result = call.allocate_result({});
  if (call.function != LawFunction::Quantile) {
    call.run(LawRequest::kValue, 0, result);
  } else if (!result.is_meta()) {
    result.copy_(call.argument(4));
  }
  return result;
}

IValue law_derivatives(Arguments& arguments) {
  LawCall call(arguments);
  if (const Tensor weight = arguments.next<Tensor>(); weight.defined()) call.set_weight(weight);
  const auto column = arguments.next<std::optional<int64_t>>();
  TORCHRAND_REQUIRE(arguments.op, !column || (*column >= 0 && *column < call.argument_count()),
                    "column=", *column, " must be from 0 to ", call.argument_count() - 1);
  const auto wanted = arguments.next<int64_t>(), all = (int64_t{1} << call.argument_count()) - 1;
  TORCHRAND_REQUIRE(arguments.op, wanted >= 1 && wanted <= all, "wanted=", wanted,
                    " must be from 1 to ", all);
  const Tensor rows = call.allocate_result({std::popcount<uint64_t>(wanted)});
  if (!rows.is_meta()) call.run(column.value_or(LawRequest::kGradient), wanted, rows.unbind());
  return rows;
}

Tensor call_derivatives(Stack arguments) {
  static const Op op("_truncated_normal_law_derivatives");
  return op.call(std::move(arguments)).toTensor();
}

// For a call of the value op, the partial derivative by each argument for which is_wanted(k).
template <class IsWanted>
std::vector<Tensor> partials(Stack arguments, IValue weight, IsWanted is_wanted) {
  int64_t wanted = 0, row = 0;
  for (size_t k = kFirstArgument; k < kWeight; ++k) wanted |= is_wanted(k) << (k - kFirstArgument);
  std::vector<Tensor> each(kWeight);
  if (!wanted) return each;
  arguments.insert(arguments.end(), {std::move(weight), IValue(), wanted});
  const Tensor rows = call_derivatives(std::move(arguments));
  for (size_t k = kFirstArgument; k < kWeight; ++k) {
    if (is_wanted(k)) each[k] = rows.select(0, row++);
  }
  return each;
}

void add_term(Tensor& sum, const Tensor& term) { sum = sum.defined() ? sum.add(term) : term; }

// Autograd sums each gradient down to its argument's shape, and converts it to its dtype.
constexpr Derivatives kFirstDerivatives{
    .node_name = "TorchrandTruncatedNormalBackward",
    .backward =
        [](const Stack& arguments, const Tensor& gradient, const std::vector<bool>& is_needed) {
          return partials(arguments, gradient, [&](size_t k) -> bool { return is_needed[k]; });
        },
    .forward =
        [](const Stack& arguments, const std::vector<Tensor>& tangents) {
          const auto each =
              partials(arguments, {}, [&](size_t k) { return tangents[k].defined(); });
          Tensor sum;
          for (size_t k = kFirstArgument; k < kWeight; ++k) {
            if (each[k].defined()) add_term(sum, each[k].mul(tangents[k]));
          }
          return sum.to(result_dtype(arguments));
        },
};

Tensor reweighted(Stack arguments, const Tensor& weight) {
  arguments[kWeight] = weight;
  return call_derivatives(std::move(arguments));
}

// The rows' derivative by the argument at position k of the schema.
Tensor differentiate_rows(Stack arguments, size_t k) {
  TORCH_CHECK_NOT_IMPLEMENTED(arguments[kColumn].isNone(),
                              "torchrand.distributions.TruncatedNormal has first and second "
                              "derivatives, but no third");
  arguments[kColumn] = static_cast<int64_t>(k - kFirstArgument);
  return call_derivatives(std::move(arguments));
}

constexpr Derivatives kSecondDerivatives{
    .node_name = "TorchrandTruncatedNormalBackwardBackward",
    .backward =
        [](const Stack& arguments, const Tensor& gradient, const std::vector<bool>& is_needed) {
          std::vector<Tensor> gradients(arguments.size());
          for (size_t k = kFirstArgument; k < kWeight; ++k) {
            if (is_needed[k]) gradients[k] = gradient.mul(differentiate_rows(arguments, k)).sum(0);
          }
          if (is_needed[kWeight]) {
            const Tensor ones = at::ones_like(arguments[kWeight].toTensor());
            gradients[kWeight] = gradient.mul(reweighted(arguments, ones)).sum(0);
          }
          return gradients;
        },
    .forward =
        [](const Stack& arguments, const std::vector<Tensor>& tangents) {
          Tensor sum;
          for (size_t k = kFirstArgument; k < kWeight; ++k) {
            if (tangents[k].defined())
              add_term(sum, differentiate_rows(arguments, k).mul(tangents[k]));
          }
          if (tangents[kWeight].defined()) add_term(sum, reweighted(arguments, tangents[kWeight]));
          return sum.to(result_dtype(arguments));
        },
};

}  // namespace

TORCHRAND_DEFINE_OPS {
  const std::string arguments =
      "int function, Tensor loc, Tensor scale, Tensor low, Tensor high, Tensor? a=None, "
      "Tensor? b=None, Tensor? c=None, Tensor? d=None";
  define_pure_op("_truncated_normal_law(" + arguments + ") -> Tensor", law_value,
                 own_gradient(kFirstDerivatives));
  define_pure_op("_truncated_normal_law_derivatives(" + arguments +
                     ", Tensor? weight=None, int? column=None, int wanted=15) -> Tensor",
                 law_derivatives, own_gradient(kSecondDerivatives));
}

}  // namespace torchrand

// categorical and multinomial.
#include "torch/choosing.h"
#include "torch/compat.h"
#include "torch/register.h"

namespace torchrand {
namespace {

// `call_pure` takes the key.
Tensor choose(ChoiceCall call, const Tensor& weights, const Seeds& seeds,
              const std::function<Tensor(const Tensor&)>& call_pure) {
  const Device device = weights.device();
  seeds.check(device, call.rows_shape());
  if (!seeds.allows_direct_call(device) || !compat::is_ordinary(weights))
    return call_pure(seeds.key_tensor(device));
  call.survey();
  return call.choose(seeds.direct_keys(device));
}

Tensor choose_with_key(const char* op, ChoiceCall call, const Tensor& weights, const Tensor& key) {
  check_key_beside(op, key, "the input", weights);
  if (weights.is_meta()) return allocate(call.output_shape(), at::kLong, weights.device());
  call.survey();
  return call.choose({op, key});
}

Tensor categorical(const Tensor& logits, std::optional<SymInt> num_samples, const Seeds& seeds) {
  static const Op pure("_categorical");
  const SymInt samples = num_samples.value_or(1);
  const Tensor chosen = choose({seeds.op, logits, true, samples, true}, logits, seeds,
                               [&](const Tensor& key) { return pure(logits, key, samples); });
  return num_samples ? chosen : chosen.squeeze(-1);
}

Tensor categorical_with_key(const char* op, const Tensor& logits, const Tensor& key,
                            SymInt num_samples, Window window) {
  return choose_with_key(op, {op, logits, true, num_samples, true, std::move(window)}, logits, key);
}

Tensor multinomial(const Tensor& weights, SymInt num_samples, bool replacement,
                   const Seeds& seeds) {
  static const Op pure("_multinomial");
  return choose({seeds.op, weights, false, num_samples, replacement}, weights, seeds,
                [&](const Tensor& key) { return pure(weights, key, num_samples, replacement); });
}

Tensor multinomial_with_key(const char* op, const Tensor& weights, const Tensor& key,
                            SymInt num_samples, bool replacement, Window window) {
  return choose_with_key(op, {op, weights, false, num_samples, replacement, std::move(window)},
                         weights, key);
}

}  // namespace

TORCHRAND_DEFINE_OPS {
  define_public_op({"categorical", "Tensor logits, SymInt? num_samples=None"}, typed(categorical));
  define_pure_op("_categorical(" +
                     join({"Tensor logits, Tensor key, SymInt num_samples", kWindowSchema}) +
                     ") -> Tensor",
                 typed(categorical_with_key));
  define_public_op({"multinomial", "Tensor weights, SymInt num_samples, bool replacement=False"},
                   typed(multinomial));
  define_pure_op("_multinomial(" +
                     join({"Tensor weights, Tensor key, SymInt num_samples, bool replacement",
                           kWindowSchema}) +
                     ") -> Tensor",
                 typed(multinomial_with_key));
}

}  // namespace torchrand

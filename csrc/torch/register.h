// Defines ops. A random op is split in two: a public op makes a key, which is the only impure step,
// and passes it to a pure op, whose name starts with an underscore.
#pragma once

#include <ATen/core/enum_tag.h>

#include "torch/schema.h"

// The block that follows runs as the library loads.
#define TORCHRAND_DEFINE_OPS TORCHRAND_DEFINE_OPS_AS(C10_ANONYMOUS_VARIABLE(define_ops))
#define TORCHRAND_DEFINE_OPS_AS(name)                                 \
  static void name();                                                 \
  static const bool C10_CONCATENATE(name, _has_run) = (name(), true); \
  void name()

namespace torchrand {

// The ways in which a public op can take its Seeds.
enum Form : unsigned {
  kFunction = 1,  // <name>(..., seed, seed2, step, generator)
  kModule = 2,    // <name>_run(..., position, seed, seed2), which advances a module's position
};

struct PublicOp {
  std::string name;
  std::string before_seeds, after_seeds = "", result = "Tensor";
  unsigned forms = kFunction;
};
void define_public_op(const PublicOp& op, const Kernel& kernel);

// One kernel serves every device, meta included. Without `autograd` the op has no gradient. Such
// ops take a dtype as `int`: in torch 2.11, AOTInductor silently passes the wrong ScalarType.
void define_pure_op(const std::string& schema, const Kernel& kernel, const Kernel& autograd = {},
                    const std::vector<at::Tag>& tags = {});

// An op that reads or changes a setting, and that no graph holds.
void define_query(const std::string& schema, const Kernel& kernel);

// Joins the parts that are not empty with commas.
std::string join(std::initializer_list<std::string_view> parts);

}  // namespace torchrand

#include "ops/common.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ops/empty.h>
#include <c10/core/GradMode.h>
#include <sys/mman.h>

#include "cuda/runtime.h"

namespace torchrand {

namespace host_grid {
KeyKernels key_kernels();
}
namespace cuda {
KeyKernels key_kernels();
}

namespace {

using c10::DispatchKey;

// Faulting a fresh output in 4 KiB at a time costs more than sampling it does.
void prefer_huge_pages(const Tensor& tensor) {
  constexpr uintptr_t kHugePage = 2 << 20;
  if (tensor.nbytes() < 2 * kHugePage) return;
  const auto address = reinterpret_cast<uintptr_t>(tensor.const_data_ptr());
  const uintptr_t first = (address + kHugePage - 1) & -kHugePage;
  const uintptr_t end = (address + tensor.nbytes()) & -kHugePage;
  madvise(reinterpret_cast<void*>(first), end - first, MADV_HUGEPAGE);  // advice may be ignored
}

}  // namespace

std::string dtype_name(ScalarType dtype) {
  const bool known = dtype >= ScalarType{} && dtype < ScalarType::Undefined;
  return known ? std::string(c10::getDtypeNames(dtype).first) : "unknown";
}

void check_device(const char* op, const char* argument, Device device) {
  TORCHRAND_REQUIRE(op, device.is_cpu() || device.is_cuda() || device.is_meta(), argument,
                    " must be on cpu, cuda or meta, got device=", device);
}

void check_tensor(const char* op, const char* argument, const Tensor& tensor) {
  TORCHRAND_REQUIRE_TYPE(op, tensor.defined(), argument, " must be a tensor, got None");
  TORCHRAND_REQUIRE_TYPE(op, !tensor.is_nested(), argument, " cannot be a nested tensor");
  TORCHRAND_REQUIRE_TYPE(op, tensor.layout() == c10::kStrided, argument,
                         " must be a strided tensor, got layout=", tensor.layout());
  TORCHRAND_REQUIRE_TYPE(op, !tensor.is_quantized(), argument,
                         " cannot be quantized, got dtype=", dtype_name(tensor.scalar_type()));
  check_device(op, argument, tensor.device());
}

void check_int64(const char* op, const char* argument, const Tensor& tensor) {
  check_tensor(op, argument, tensor);
  TORCHRAND_REQUIRE_TYPE(op, tensor.scalar_type() == at::kLong, argument,
                         " must be an int64 tensor, got dtype=", dtype_name(tensor.scalar_type()));
}

void check_shape(const char* op, const char* argument, SymIntArrayRef shape,
                 int64_t element_bytes) {
  int64_t bytes = element_bytes;
  for (const SymInt& size : shape) {
    const auto known = size.maybe_as_int();
    if (!known) continue;
    TORCHRAND_REQUIRE(op, *known >= 0, argument, "=", shape, " has a negative size");
    TORCHRAND_REQUIRE(op, !__builtin_mul_overflow(bytes, std::max<int64_t>(*known, 1), &bytes),
                      argument, "=", shape, " is too large: its size overflows 64 bits");
  }
}

Tensor allocate(SymIntArrayRef shape, ScalarType dtype, Device device) {
  if (!device.is_cpu()) return at::empty_symint(shape, at::dtype(dtype).device(device));
  Tensor tensor = at::detail::empty_cpu(C10_AS_INTARRAYREF_SLOW(shape), dtype);
  prefer_huge_pages(tensor);
  return tensor;
}

Tensor bring_to(Device device, const Tensor& tensor) {
  if (tensor.device() == device) return tensor;
  // From pageable memory the copy is staged at once, so the caller may go on to change the tensor.
  // A compiler could pin its source, and so has to wait.
  const bool staged = device.is_cuda() && is_ordinary(tensor);
  const Tensor source = staged && tensor.is_pinned() ? tensor.clone() : tensor;
  return source.to(tensor.options().device(device), /*non_blocking=*/staged);
}

Launcher::Launcher(Device device) : target(cpu_target()) {
  if (device.is_cpu()) return;
#ifdef TORCHRAND_WITH_CUDA
  guard_.reset_device(device);
  target = Target::cuda;
  stream = cuda::current_stream(device);
#else
  TORCH_CHECK(false, "torchrand was built without CUDA, so it cannot use device=", device,
              ". `python -m torchrand` says why.");
#endif
}

KeyKernels Launcher::key_kernels() const {
#ifdef TORCHRAND_WITH_CUDA
  if (target == Target::cuda) return cuda::key_kernels();
#endif
  return host_grid::key_kernels();
}

bool is_capturing([[maybe_unused]] Device device) {
#ifdef TORCHRAND_WITH_CUDA
  if (device.is_cuda()) return cuda::is_capturing(device);
#endif
  return false;
}

bool is_ordinary(const Tensor& tensor) {
  static const c10::DispatchKeySet kOrdinary{
      DispatchKey::CPU,         DispatchKey::CUDA,         DispatchKey::ADInplaceOrView,
      DispatchKey::AutogradCPU, DispatchKey::AutogradCUDA, DispatchKey::AutocastCPU,
      DispatchKey::AutocastCUDA};
  return (tensor.key_set() | kOrdinary) == kOrdinary;
}

bool tracks_gradient(const Tensor& tensor) {
  return tensor.defined() &&
         ((tensor.requires_grad() && c10::GradMode::is_enabled()) || tensor._fw_grad(0).defined());
}

bool is_unobserved() {
  const c10::DispatchKeySet included = c10::impl::tls_local_dispatch_key_set().included_;
  return (included | c10::default_included_set) == c10::default_included_set;
}

void implement(torch::Library& library, const std::string& schema, DispatchKey key,
               torch::CppFunction&& kernel) {
  library.impl(schema.substr(0, schema.find('(')).c_str(), torch::dispatch(key, std::move(kernel)));
}

void define(torch::Library& library, const std::string& schema, bool is_random) {
  const bool mutates = schema.find('!') != std::string::npos;
  const auto analysis = is_random && !mutates ? c10::AliasAnalysisKind::CONSERVATIVE
                                              : c10::AliasAnalysisKind::FROM_SCHEMA;
  const std::vector<at::Tag> tags(is_random, at::Tag::nondeterministic_seeded);
  library.def(torch::schema(schema.c_str(), analysis), tags);
  if (!mutates) return;
  // torch's fallbacks for lazy views assume that an op returns what it mutates.
  for (const auto key : {DispatchKey::Negative, DispatchKey::Conjugate}) {
    implement(library, schema, key, torch::CppFunction::makeFallthrough());
  }
}

void define_composite(torch::Library& library, const std::string& schema,
                      const std::function<torch::CppFunction()>& kernel) {
  define(library, schema, /*is_random=*/true);
  for (const auto key : {DispatchKey::CompositeImplicitAutograd, DispatchKey::FuncTorchVmapMode,
                         DispatchKey::FuncTorchBatchedDecomposition}) {
    implement(library, schema, key, kernel());
  }
  if (schema.find('!') != std::string::npos) {
    implement(library, schema, DispatchKey::Functionalize, kernel());
  }
}

void implement_everywhere(torch::Library& library, const std::string& schema,
                          const std::function<torch::CppFunction()>& kernel,
                          torch::CppFunction&& autograd) {
  implement(library, schema, DispatchKey::CompositeExplicitAutograd, kernel());
  implement(library, schema, DispatchKey::Meta, kernel());
  implement(library, schema, DispatchKey::Autograd, std::move(autograd));
}

void define_pure_op(torch::Library& library, const std::string& schema,
                    const std::function<torch::CppFunction()>& kernel,
                    torch::CppFunction&& autograd) {
  define(library, schema, /*is_random=*/false);
  implement_everywhere(library, schema, kernel, std::move(autograd));
}

TORCH_LIBRARY(torchrand, library) {
  library.def("_built_targets", [] { return built_targets(); });
  library.def("_usable_cpu_targets", [] { return usable_cpu_targets(); });
  library.def("_cpu_target", [] { return target_name(cpu_target()); });
  library.def("_force_cpu_target", [](std::string name) { force_cpu_target(name); });
}

}  // namespace torchrand

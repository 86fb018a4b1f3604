// Turns the replacements on and off.
#include "torch/patch/replacement.h"

namespace torchrand::patch {
namespace {

using c10::DispatchKey;

constexpr DispatchKey kDeviceKeys[] = {
    DispatchKey::CPU,
#ifdef TORCHRAND_WITH_CUDA
    DispatchKey::CUDA,
#endif
};

struct Entry {
  const char* op;
  Level level;
  MakeKernel make;
};

std::vector<Entry>& entries() {
  static std::vector<Entry> all;
  return all;
}

// The dispatcher warns when a kernel is overridden.
struct Silence final : c10::WarningHandler {
  void process(const c10::Warning&) override {}
};

// Destroying the result brings torch's kernels back.
std::unique_ptr<torch::Library> install() {
  Silence silence;
  const c10::WarningUtils::WarningHandlerGuard guard(&silence);
  auto library = std::make_unique<torch::Library>(torch::Library::IMPL, "aten", std::nullopt,
                                                  __FILE__, __LINE__);
  for (const auto& [op, level, make] : entries()) {
    const auto handle =
        *c10::Dispatcher::singleton().findOp(torch::jit::parseName(c10::str("aten::", op)));
    const auto put = [&](DispatchKey key, DispatchKey key_of_theirs) {
      const auto theirs = handle.getComputedKernelForDispatchKey(key_of_theirs);
      library->impl(op, torch::dispatch(key, make({handle, theirs})));
    };
    if (level == Level::Composite) {
      put(DispatchKey::CompositeImplicitAutograd, DispatchKey::CPU);
    } else {
      for (const DispatchKey device : kDeviceKeys) put(device, device);
    }
  }
  return library;
}

void set_patch(bool on) {
  static std::unique_ptr<torch::Library> installed;
  if (on != bool(installed)) installed = on ? install() : nullptr;
}

}  // namespace

void add_replacement(const char* op, Level level, MakeKernel make) {
  entries().push_back({op, level, std::move(make)});
}

TORCHRAND_DEFINE_OPS { define_query("_set_patch(bool on) -> ()", typed(set_patch)); }

}  // namespace torchrand::patch

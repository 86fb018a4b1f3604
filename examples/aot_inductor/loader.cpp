// Runs an AOTInductor package with libtorch and no Python:
//   ./loader "$(python -c 'import torchrand; print(torchrand.library_path())')" model.pt2
#include <ATen/Context.h>
#include <ATen/ops/arange.h>
#include <dlfcn.h>
#include <torch/csrc/inductor/aoti_package/model_package_loader.h>

#include <cstdio>

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fprintf(stderr, "usage: %s libtorchrand.so model.pt2\n", argv[0]);
    return 2;
  }
  // Loading the library registers the ops.
  if (!dlopen(argv[1], RTLD_NOW)) {
    std::fprintf(stderr, "%s\n", dlerror());
    return 1;
  }
  torch::inductor::AOTIModelPackageLoader model(argv[2]);
  at::manual_seed(0);
  for (int run = 0; run < 2; ++run) {
    const at::Tensor output = model.run({at::arange(4.0)})[0];
    for (int64_t i = 0; i < output.numel(); ++i) {
      std::printf("%.9g%c", output[i].item<double>(), i + 1 < output.numel() ? ' ' : '\n');
    }
  }
}

// `load_archive LIBRARY ARCHIVE` writes the bytes that the archive gives for ones(4, 5).
#include <ATen/ops/ones.h>
#include <dlfcn.h>
#include <torch/csrc/jit/serialization/import.h>

#include <cstdio>

int main(int, char** argv) {
  if (!dlopen(argv[1], RTLD_NOW)) return 1;
  const at::Tensor output = torch::jit::load(argv[2]).forward({at::ones({4, 5})}).toTensor();
  std::fwrite(output.const_data_ptr(), 1, output.nbytes(), stdout);
}

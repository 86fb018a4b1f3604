// Gathers one target's kernels. It is constant data, so that loading the library runs no
// instruction that the processor may lack.
#include "core/compiler.h"
#include "core/kernels.h"

#define TORCHRAND_TEXT(name) #name
#define TORCHRAND_NAME_OF(macro) TORCHRAND_TEXT(macro)
#define TORCHRAND_DECLARE_SAMPLER(name) \
  namespace name {                      \
  SamplerKernels kernels(Dtype);        \
  }
#define TORCHRAND_DECLARE_MAP(name) \
  namespace name {                  \
  void run(const MapJob&, Queue);   \
  }
#define TORCHRAND_SAMPLER_ADDRESS(name) name::kernels,
#define TORCHRAND_MAP_ADDRESS(name) name::run,

namespace torchrand::TORCHRAND_TARGET {

KeyKernels key_kernels();
ShuffleKernels shuffle_kernels();
ChoiceKernels choice_kernels();
TORCHRAND_FOR_EACH_SAMPLER(TORCHRAND_DECLARE_SAMPLER)
TORCHRAND_FOR_EACH_MAP(TORCHRAND_DECLARE_MAP)

extern constinit const Target target{TORCHRAND_NAME_OF(TORCHRAND_TARGET), key_kernels,
                                     shuffle_kernels, choice_kernels,
                                     TORCHRAND_FOR_EACH_SAMPLER(TORCHRAND_SAMPLER_ADDRESS)
                                         TORCHRAND_FOR_EACH_MAP(TORCHRAND_MAP_ADDRESS)};

}  // namespace torchrand::TORCHRAND_TARGET

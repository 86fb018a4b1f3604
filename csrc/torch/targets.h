// Chooses among the targets in this build.
#pragma once

#include "core/kernels.h"

namespace torchrand {

// The build defines those that it has.
namespace scalar {
extern const Target target;
}
namespace avx2 {
extern const Target target;
}
namespace avx512 {
extern const Target target;
}
namespace neon {
extern const Target target;
}
namespace cuda {
extern const Target target;
}

// Runs the kernels for CPU tensors: the widest that this processor has, unless one was forced.
const Target& cpu_target();

// Like cpu_target(), but never one that tests have added, which has only the kernels of a GPU.
const Target& host_target();

}  // namespace torchrand

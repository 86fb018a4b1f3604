#include "core/kernels.h"

namespace torchrand::host_grid {

extern const Target target;

__attribute__((constructor)) static void offer() { add_cpu_target(target); }

}  // namespace torchrand::host_grid

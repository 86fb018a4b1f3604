#include "core/kernels.h"
#include "host_grid/observer.h"

namespace torchrand::host_grid {

extern const Target target;
Observer observer;

__attribute__((constructor)) static void offer() { add_cpu_target(target); }

}  // namespace torchrand::host_grid

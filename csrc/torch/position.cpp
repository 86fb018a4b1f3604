#include "torch/position.h"

#include <map>
#include <mutex>

#include "core/philox.h"
#include "torch/compat.h"
#include "torch/layout.h"
#include "torch/python_hooks.h"
#include "torch/register.h"

namespace torchrand {
namespace {

// Loader workers hold copies of the buffer, or race on a shared one. So there, and inside a seeded
// block, each module starts at an offset that a seed gives, and its runs are counted here.
class RunCounts {
 public:
  explicit RunCounts(uint64_t of_seed) : seed(of_seed) {}

  // `owner` stands for the module. A compiled graph may pass a copy of it as the position, and
  // then that copy as the next owner.
  uint64_t take(const Tensor& owner, const Tensor& position, int64_t amount) {
    if (counts_.size() >= prune_at_) {
      std::erase_if(counts_, [](const auto& entry) { return entry.first.first.expired(); });
      prune_at_ = 2 * counts_.size() + 64;
    }
    std::shared_ptr<uint64_t>& count = owner.defined() ? counts_[place_of(owner)] : ownerless_;
    if (!count) count = std::make_shared<uint64_t>();
    counts_[place_of(position)] = count;
    const KeyJob job{{seed}, {scalar::stream_tag("worker")}, {0}};
    return scalar::make_key(job).philox_key + std::exchange(*count, *count + amount);
  }

  uint64_t seed;

 private:
  // A weak reference keeps the address from being used again.
  using Place = std::pair<c10::weak_intrusive_ptr<c10::StorageImpl>, int64_t>;

  static Place place_of(const Tensor& tensor) {
    return {tensor.storage().getWeakStorageImpl(), tensor.storage_offset()};
  }

  size_t prune_at_ = 0;
  std::map<Place, std::shared_ptr<uint64_t>> counts_;
  std::shared_ptr<uint64_t> ownerless_;
};

thread_local std::vector<RunCounts> open_blocks;

std::optional<uint64_t> step_in_block_or_worker(const Tensor& owner, const Tensor& position,
                                                int64_t amount) {
  if (!open_blocks.empty()) return open_blocks.back().take(owner, position, amount);
  const auto ask = python_hooks().worker_seed;
  const auto seed = ask ? ask() : std::nullopt;
  if (!seed) return std::nullopt;
  static std::mutex mutex;
  static RunCounts in_worker(*seed);
  const std::lock_guard lock(mutex);
  if (in_worker.seed != *seed) in_worker = RunCounts(*seed);
  return in_worker.take(owner, position, amount);
}

// An ensemble's stacked buffer has a position for each member.
Taken advance(const Tensor& position, int64_t amount, const Tensor& owner, bool is_read) {
  if (const auto step = step_in_block_or_worker(owner, position, amount)) {
    if (position.dim() == 0) return {{*step}, {}};
    return {{}, position.add(static_cast<int64_t>(*step))};
  }
  Taken taken;
  if (position.dim() > 0) {
    taken.tensor = position.clone();
    position.add_(amount);
    return taken;
  }
  auto* before = reinterpret_cast<int64_t*>(taken.words.data());
  if (!position.is_cpu()) {
    if (is_read) taken.tensor = allocate({}, at::kLong, position.device());
    before = is_read ? taken.tensor.mutable_data_ptr<int64_t>() : nullptr;
  }
  const Launcher launcher(position.device());
  launcher->keys().advance(position.mutable_data_ptr<int64_t>(), amount, before, launcher.queue);
  return taken;
}

Taken advance_once(const Tensor& position, int64_t amount, const Tensor& owner, bool is_read) {
  Replay replay;
  if (!is_read) return replay.is_rerun() ? Taken() : advance(position, amount, owner, false);
  if (const auto recalled = replay.recall()) return *recalled;
  if (replay.is_rerun()) Replay::refuse("a seeded module");
  Taken taken = advance(position, amount, owner, true);
  replay.record(taken);
  return taken;
}

void check_buffer(const char* op, const Tensor& position) {
  check_int64(op, "the module's step buffer", position);
  TORCHRAND_REQUIRE(op, !position.is_neg(), "the module's step buffer cannot be a negated view");
}

Tensor next_step(const char* op, const Tensor& position, SymInt amount, const Tensor& owner,
                 bool is_read) {
  check_buffer(op, position);
  if (owner.defined()) check_buffer(op, owner);
  Tensor step = allocate(position.sym_sizes(), at::kLong, position.device());
  if (position.is_meta()) return step;
  for (const Tensor& buffer : {position, owner}) {
    TORCHRAND_REQUIRE(op, !buffer.defined() || !overlaps_itself(buffer),
                      "the module's step buffer cannot overlap itself");
  }
  const Taken taken = advance_once(position, amount.expect_int(), owner, is_read);
  // A copy, since a compiler may reuse the result's memory while the record still holds it.
  return taken.tensor.defined() ? step.copy_(taken.tensor)
                                : step.fill_(static_cast<int64_t>(taken.words[0]));
}

}  // namespace

void enter_block(uint64_t seed) { open_blocks.emplace_back(seed); }

void leave_block() {
  if (!open_blocks.empty())
    open_blocks.pop_back();  // a forked child also leaves other threads' blocks
}

void check_position(const char* op, const Tensor& position) {
  check_buffer(op, position);
  TORCHRAND_REQUIRE(op, position.dim() == 0,
                    "the module's step buffer must be 0-d, got shape=", position.sym_sizes());
}

Taken take_step(const Tensor& position, int64_t amount, bool is_read) {
  return advance_once(position, amount, position, is_read);
}

Tensor take_step_tensor(const Tensor& position, const SymInt& amount, bool is_read) {
  static const Op next("_next_step");
  Tensor step;
  compat::mutate_past_functionalize(position, [&](const Tensor& advanced, const Tensor& owner) {
    step = next(advanced, amount, owner, is_read);
  });
  return step;
}

TORCHRAND_DEFINE_OPS {
  define_pure_op(
      "_next_step(Tensor(a!) position, SymInt amount, Tensor? owner=None, bool is_read=True) -> "
      "Tensor",
      typed(next_step));
}

}  // namespace torchrand

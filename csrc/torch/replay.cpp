// A call is recognised by a ticket, which names the default CPU generator's state. Since that is
// restored, the second run of a region takes the same tickets as the first.
#include "torch/replay.h"

#include <mutex>
#include <unordered_map>

#include "core/philox.h"
#include "torch/compat.h"
#include "torch/python_hooks.h"

namespace torchrand {
namespace {

using Ticket = uint64_t;

Ticket hash_of(const std::array<uint64_t, 3>& words) {
  return scalar::make_key({{words[0]}, {words[1]}, {words[2]}}).philox_key;
}

Ticket current_ticket() { return hash_of(compat::default_generator_fingerprint()); }

// No call finds a ticket twice unless the generator was reseeded or restored in between.
struct Entry {
  Taken taken;
  uint64_t first_node = 0;
  bool replaced_another = false;        // which autograd nodes older than first_node may have used
  bool replaced_a_pending_one = false;  // perhaps of the same region, whose rerun would ask twice
  bool is_left_over = false;            // the latest run has stopped short of it
  std::optional<std::pair<int, uint64_t>> recalled_by = {};
};

// Keeps at least the latest kKept entries, and at most twice as many.
class Record {
 public:
  Entry* find(Ticket ticket) {
    for (auto* entries : {&recent_, &older_}) {
      if (const auto found = entries->find(ticket); found != entries->end()) return &found->second;
    }
    return nullptr;
  }

  void add(Ticket ticket, Ticket next, const Taken& taken) {
    Entry entry{taken, compat::first_node_of_this_call()};
    if (const Entry* earlier = find(ticket)) {
      if (earlier->taken.is_same_as(taken)) {
        entry = *earlier;
        entry.is_left_over = false;
      } else {
        entry.replaced_another = true;
        entry.replaced_a_pending_one = !earlier->recalled_by;
      }
    }
    if (Entry* following = find(next)) following->is_left_over = true;
    if (recent_.size() == kKept) older_ = std::exchange(recent_, {});
    recent_.insert_or_assign(ticket, std::move(entry));
  }

  std::mutex mutex;

 private:
  static constexpr size_t kKept = 1 << 15;
  std::unordered_map<Ticket, Entry> recent_, older_;
};

// Never destroyed, since its tensors could outlive their device's allocator.
Record& the_record() {
  static Record* const record = new Record;
  return *record;
}

}  // namespace

PythonHooks& python_hooks() {
  static PythonHooks hooks;
  return hooks;
}

Replay::Replay() : pass_(compat::may_be_checkpointed() ? Pass::First : Pass::Only) {
  if (!compat::is_in_backward() || !python_hooks().backward_caller) return;
  const Caller caller = python_hooks().backward_caller();
  if (caller == Caller::Hook) return;
  // Other libraries' checkpoints are custom functions, which turn gradients on to rerun a region.
  const bool reruns = caller == Caller::Checkpoint || compat::is_in_compiled_backward() ||
                      compat::backward_has_enabled_gradients();
  pass_ = reruns ? Pass::Rerun : Pass::PerhapsRerun;
}

std::optional<Taken> Replay::recall() {
  if (pass_ < Pass::PerhapsRerun) return std::nullopt;
  const auto asker = compat::running_task_and_node();
  const std::lock_guard lock(the_record().mutex);
  Entry* const entry = the_record().find(current_ticket());
  const bool is_ours =
      entry && !entry->is_left_over && (is_rerun() || entry->first_node >= asker.second);
  if (!is_ours) return std::nullopt;
  compat::advance_default_generator_fingerprint();
  TORCH_CHECK(
      !(entry->replaced_another && asker.second < entry->first_node) &&
          !(entry->replaced_a_pending_one && entry->recalled_by == asker),
      "torchrand: activation checkpointing cannot tell two draws apart, because torch's default "
      "generator was reseeded or restored between them. Run backward before reseeding, or call "
      "the function with a seed and a step.");
  entry->recalled_by = asker;
  return entry->taken;
}

void Replay::record(const Taken& taken) {
  if (!may_be_rerun()) return;
  const std::lock_guard lock(the_record().mutex);
  const Ticket ticket = current_ticket();
  compat::advance_default_generator_fingerprint();
  the_record().add(ticket, current_ticket(), taken);
}

bool Replay::was_taken(const Taken& key) {
  const std::lock_guard lock(the_record().mutex);
  const Entry* const entry = the_record().find(hash_of(key.words));
  return entry && !entry->is_left_over;
}

void Replay::note_taken(const Taken& key, const Taken& next) {
  const std::lock_guard lock(the_record().mutex);
  the_record().add(hash_of(key.words), hash_of(next.words), {});
}

void Replay::refuse(const char* source) {
  TORCH_CHECK(false, "torchrand: the backward pass is recomputing a draw from ", source,
              ", and cannot replay it, so gradients would be wrong. Leave preserve_rng_state on "
              "and a region's memory budget above 0, draw outside the recomputed region, or call "
              "the function with a seed and a step.");
}

}  // namespace torchrand

// An engine's kernels, by class.
#include "backends/cuda/launch/kernel_classes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "backends/cuda/device/current_device.hpp"
#include "backends/cuda/fused/class_key.hpp"
#include "backends/cuda/fused/generators.hpp"
#include "backends/cuda/prebuilt/prebuilt.hpp"
#include "pixlane/error.hpp"

namespace pixlane::gpu {
namespace {

// A few hundred classes.
constexpr std::size_t most_class_bytes = std::size_t{48} << 20;
// A guess at a class's compiled kernels, which stay loaded as long as it lives.
constexpr std::size_t compiled_bytes = 128 << 10;

const SharedSequence no_sequence;

core::Program model_of(core::Program program, Use use) {
  if (use.has_variables) forget_weights(program);
  return program;
}

void add_kernel(KernelSequence& sequence, std::unique_ptr<Kernel> compiled) {
  const core::Group& group = sequence.schedule.groups[sequence.kernels.size()];
  sequence.kernels.push_back(compiled ? std::move(compiled) : make_prebuilt(*sequence.model, group));
  sequence.names.push_back(group.name());
}

}  // namespace

KernelClass::KernelClass(core::Program model, Use use, const EngineOptions& options, const Architecture& architecture)
    : model_(std::make_shared<const core::Program>(model_of(std::move(model), use))),
      takes_tables_(use.takes_tables),
      options_(options),
      architecture_(architecture),
      requires_variant_(options.variant != Variant::automatic && std::ranges::any_of(model_->nodes, has_variants)),
      bytes_(2 * model_->planning_bytes() + compiled_bytes) {}

const SharedSequence& KernelClass::prebuilt() {
  std::call_once(prebuilt_once_, [&] {
    KernelSequence sequence{model_, prebuilt_schedule(*model_, options_.fusion)};
    while (sequence.kernels.size() < sequence.schedule.groups.size()) add_kernel(sequence, nullptr);
    prebuilt_ = std::make_shared<const KernelSequence>(std::move(sequence));
  });
  return prebuilt_;
}

const SharedSequence& KernelClass::fused(bool wait) {
  if (settled_.load(std::memory_order_acquire)) return fused_;
  wait = wait || requires_variant_;
  std::unique_lock lock(mutex_);
  if (!settled_ && !pending_) start_compiling(wait);
  const auto is_open = [](const std::shared_ptr<Compilation>& each) { return each && !each->done(); };
  if (wait && std::ranges::any_of(compilations_, is_open)) {
    // The list no longer changes, and threads that would not wait should not wait for the lock either.
    lock.unlock();
    for (const std::shared_ptr<Compilation>& each : compilations_) {
      if (is_open(each)) each->finish();
    }
    lock.lock();
  }
  if (!settled_ && std::ranges::none_of(compilations_, is_open)) finish_compiling();
  return settled_ ? fused_ : no_sequence;
}

void KernelClass::start_compiling(bool wait) {
  const auto refuse = [&](std::string_view problem) {
    refuse_variant(options_.variant, fmt::format("its kernel is compiled at run time, and {}", problem));
  };
  if (options_.compile == Compile::never) {
    if (requires_variant_) refuse("the engine is set never to compile");
    settled_ = true;
    return;
  }
  FusedProgram fused = fuse_as_it_is(*model_, options_.fusion, options_.variant, architecture_);
  const Urgency urgency = requires_variant_                     ? Urgency::now
                          : options_.compile == Compile::cached ? Urgency::only_if_cached
                          : wait                                ? Urgency::soon
                                                                : Urgency::background;
  std::vector<std::shared_ptr<Compilation>> compilations;
  for (const std::unique_ptr<Generated>& kernel : fused.kernels) {
    compilations.push_back(kernel ? compile(kernel->source(takes_tables_), architecture_.compute_capability, urgency)
                                  : nullptr);
    if (requires_variant_ && kernel && !compilations.back()->problem().empty()) refuse(compilations.back()->problem());
  }
  compilations_ = std::move(compilations);
  pending_ = std::move(fused);
}

// Until it has loaded every kernel it changes nothing, so that it can be tried again.
void KernelClass::finish_compiling() {
  const CurrentDevice current(options_.device);
  for (std::size_t i = 0; i < compilations_.size(); ++i) {
    Compilation* each = compilations_[i].get();
    if (each == nullptr) continue;
    // A compiler that is missing is a reason to use the prebuilt kernels. Source that it rejects is a fault to report.
    if (each->rejected()) throw BackendError(each->problem());
    if (!each->problem().empty()) {
      pending_.reset();
      settled_ = true;
      return report(*each);
    }
    pending_.value().kernels[i]->bind(each->load());
  }
  FusedProgram fused = std::exchange(pending_, std::nullopt).value();
  KernelSequence sequence{std::move(fused.program), std::move(fused.schedule), compilations_};
  for (std::unique_ptr<Generated>& kernel : fused.kernels) add_kernel(sequence, std::move(kernel));
  fused_ = std::make_shared<const KernelSequence>(std::move(sequence));
  settled_.store(true, std::memory_order_release);
}

void KernelClass::report(const Compilation& failed) const {
  if (options_.compile != Compile::automatic || Nvrtc::is_off() || !options_.notify) return;
  const std::string& problem = failed.problem();
  options_.notify(fmt::format("{}; the GPU runs its prebuilt kernels instead, which are slower",
                              problem.substr(0, problem.find('\n'))));
}

void KernelClasses::describe(const core::Program& program, Use use, core::Structure& structure) {
  structure.describe(program);
  structure.add(use.takes_tables);
  add_class_of(program, use.has_variables, structure);
}

std::shared_ptr<KernelClass> KernelClasses::find(const core::Program& program, Use use) {
  core::Structure structure;
  describe(program, use, structure);
  return find(program, use, structure);
}

std::shared_ptr<KernelClass> KernelClasses::find(const core::Program& program, Use use,
                                                 const core::Structure& structure) {
  // Unloaded after the lock is released, since that waits for the GPU.
  std::vector<std::shared_ptr<KernelClass>> dropped;
  const std::scoped_lock lock(mutex_);
  auto found = known_.find(structure.key());
  if (found == known_.end()) {
    auto made = std::make_shared<KernelClass>(program, use, options_, architecture_);
    while (!known_.empty() && bytes_ + made->bytes() > most_class_bytes) {
      const auto oldest = std::ranges::min_element(known_, {}, [](const auto& entry) { return entry.second.last_use; });
      bytes_ -= oldest->second.kernels->bytes();
      dropped.push_back(std::move(known_.extract(oldest).mapped().kernels));
    }
    found = known_.emplace(structure.key(), Known{std::move(made)}).first;
    bytes_ += found->second.kernels->bytes();
  }
  found->second.last_use = ++uses_;
  return found->second.kernels;
}

}  // namespace pixlane::gpu

// A program whose images go through the GPU one at a time.
#include "backends/cuda/launch/program_kernels.hpp"

#include "backends/cuda/fused/generators.hpp"
#include "backends/cuda/launch/resample_weights.hpp"

namespace pixlane::gpu {

const std::byte* ProgramKernels::Direct::upload(std::span<const std::byte> bytes) {
  std::byte* memory = constants->allocate(bytes.size());
  constants->fill(memory, bytes);
  return memory;
}

ResampleWeights ProgramKernels::Direct::weights(const core::Resample& resample) {
  return upload_weights(resample, *this);
}

ProgramKernels::ProgramKernels(const core::Program& program, bool has_variables, Resources& resources)
    : program_(program),
      use_{.has_variables = has_variables},
      resources_(resources),
      constants_(std::make_shared<Constants>(resources.pool, resources.constants_stream)) {}

bool ProgramKernels::fused_is_ready(bool wait) {
  if (fused_) return true;
  const EngineOptions& options = resources_.options;
  if (!fused_class_) {
    if (options.compile != Compile::never) adapted_ = adapted_for_fusion(program_, options.fusion, options.variant);
    fused_class_ = resources_.classes.find(adapted_ ? *adapted_ : program_, use_);
  }
  if (const SharedSequence& sequence = fused_class_->fused(wait)) fused_.emplace(sequence, adapted_.value());
  return fused_.has_value();
}

Binding& ProgramKernels::choose(const core::Job& job) {
  const bool regular = suits_fused_kernels(job);
  const bool ready = fused_is_ready();
  if (fused_class_->requires_variant() && !regular)
    refuse_variant(resources_.options.variant,
                   "a device image's pixels are not adjacent, or its samples are not aligned");
  std::optional<Way>& way = regular && ready ? fused_ : prebuilt_;
  if (!way) way.emplace(resources_.classes.find(program_, use_)->prebuilt(), program_);
  chosen_ = &*way;
  return chosen_->binding;
}

void ProgramKernels::launch(const core::Job& job, StreamSlot& slot, Textures& textures, ops::u64* label_fault,
                            cudaStream_t stream) {
  launcher_.label_fault = label_fault;
  launcher_.into = stream;
  launcher_.constants = constants_.get();
  launcher_.known_textures = &textures;
  chosen_->binding.regions(job.output.rect());
  chosen_->binding.launch(
      job, [&](std::size_t index, std::size_t bytes) { return slot.working(index, bytes); }, launcher_, chosen_->memo);
}

}  // namespace pixlane::gpu

// Copies labels, and refuses a negative one.
#include <algorithm>

#include "api/program/negative_labels.hpp"
#include "backends/cpu/executor/patch_kernel.hpp"

namespace pixlane::cpu {
namespace {

class LabelCheckKernel final : public PatchKernel {
 public:
  explicit LabelCheckKernel(const KernelSetup& setup) : PatchKernel(setup) { set_patch({4096, 8}); }

 private:
  void reserve(Scratch& scratch) const override { static_cast<void>(source_.room(scratch, patch_)); }

  void compute(const Part& patch, Scratch& scratch) const override {
    const Rect& rect = patch.rect;
    const PlaneRows rows = source_.load(patch, core::area_of(rect), source_.room(scratch, patch_));
    for (int y = rect.y; y < rect.bottom(); ++y) {
      const std::span<const int> labels(rows.at<int>(0, rect.x, y), rect.width);
      int signs = 0;
      for (const int label : labels) signs |= label;
      if (signs < 0) core::refuse_negative_label(node_.as<ops::LabelCheck>()->reader, std::ranges::min(labels));
    }
    store(patch, rows, rect.y, rect.bottom());
  }
};

}  // namespace

std::unique_ptr<GroupKernel> make_label_check_kernel(const KernelSetup& setup) {
  return std::make_unique<LabelCheckKernel>(setup);
}

}  // namespace pixlane::cpu

// Finishes tables from counts or moments, which are always in buffers.
#include <cstring>

#include "backends/cpu/executor/group_kernel.hpp"

namespace pixlane::cpu {
namespace {

class DeriveKernel final : public GroupKernel {
 public:
  explicit DeriveKernel(const KernelSetup& setup) : group_(setup.group), node_(group_.nodes[0]) {}

  [[nodiscard]] std::size_t memory_needed() const override { return 0; }

  void run(const Parts& parts, const core::Workers& workers) override {
    const std::size_t planes = node_.inputs.size();
    const std::size_t rows = planes * parts.rect.height;
    workers.run(rows * parts.images, [&](std::size_t task, int slot) {
      derive_row(parts.part(task / rows, parts.rect, slot), task % planes,
                 parts.rect.y + static_cast<int>(task % rows / planes));
    });
  }

 private:
  void derive_row(const Part& part, std::size_t plane, int y) const {
    const ops::Derive& derive = *node_.as<ops::Derive>();
    const core::Surface& input = part.loads[core::place_of(group_.loads, node_.inputs[plane], true).port];
    const core::PortPlace place = core::place_of(group_.stores, node_.outputs[plane]);
    const auto write = [&](int x, auto value) {
      if (x >= part.rect.x && x < part.rect.right())
        std::memcpy(part.stores[place.port].at(x, y) + place.channel * sizeof value, &value, sizeof value);
    };
    if (derive.reads_moments()) {
      const bool doubles = derive.kind == ops::Derive::Kind::summary;
      derive.summarise([&](int row) { return reinterpret_cast<const double*>(input.at(0, row)); },
                       [&](int x, double value) { doubles ? write(x, value) : write(x, static_cast<float>(value)); });
      return;
    }
    const auto* counts = reinterpret_cast<const ops::u64*>(input.at(0, y));
    if (derive.kind == ops::Derive::Kind::otsu_level)
      return write(0, static_cast<float>(derive.best_threshold(counts)));
    const bool bytes = group_.stores[0].type == SampleType::u8;
    derive.tabulate(counts, [&](int level, int entry) {
      bytes ? write(level, static_cast<ops::u8>(entry)) : write(level, static_cast<ops::u16>(entry));
    });
  }

  const core::Group& group_;
  const core::Node& node_;
};

}  // namespace

std::unique_ptr<GroupKernel> make_derive_kernel(const KernelSetup& setup) {
  return std::make_unique<DeriveKernel>(setup);
}

}  // namespace pixlane::cpu

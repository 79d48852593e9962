// The general kernel, for a gather that has none of its own. The compiler vectorises it from the gather's functor.
#include "backends/cpu/executor/patch_kernel.hpp"
#include "backends/cpu/kernels/gathers/sources.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/gathers/gather.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

// With a row of results, this stays in the second-level cache.
constexpr std::size_t footprint_bytes = 256 << 10;
// A footprint that is larger than this many times its part has mostly pixels that nothing reads.
constexpr double most_loaded_a_pixel = 16;
// Loading a footprint is not worth it for fewer.
constexpr int fewest_pixels = 16;

[[maybe_unused]] double pixels_in(const ops::Area& area) {
  return (1.0 * area.right - area.left) * (1.0 * area.bottom - area.top);
}

template <class Rule>
class GatherKernel final : public PatchKernel {
 public:
  GatherKernel(const KernelSetup& setup, const Rule& rule)
      : PatchKernel(setup), rule_(rule), aligned_(setup, node_.aligned(), false), type_(setup.group.stores[0].type) {
    set_patch({8192 / size_of(type_), 8});
  }

 private:
  struct Memory {
    PlaneRows out;
    std::byte* footprint;
  };

  Memory carve(Scratch& scratch) const { return {results(scratch, 1), scratch.take<std::byte>(footprint_bytes)}; }
  void reserve(Scratch& scratch) const override { carve(scratch); }

  void compute(const Part& patch, Scratch& scratch) const override {
    const Memory memory = carve(scratch);
    if constexpr (!Rule::mixes_planes()) {
      if (aligned_.planes() == 0 && source_.type() == type_ && rule_.reads() == ops::Reads::footprint)
        return compute_in_rows(patch, memory);
    }
    compute_singly(patch, memory);
  }

  // Halves the part until its footprint is worth loading, and fits.
  void compute_in_rows(const Part& part, const Memory& memory) const {
    const Rect& rect = part.rect;
    const ops::Area area = rule_.footprint(core::area_of(rect));
    if (pixels_in(area) <= most_loaded_a_pixel * rect.width * rect.height) {
      const core::Size size{area.right - area.left, area.bottom - area.top};
      Scratch needed;
      static_cast<void>(source_.room(needed, size));
      Scratch scratch(memory.footprint);
      if (needed.used() <= footprint_bytes)
        return compute_from(source_.load(part, area, source_.room(scratch, size)), part, memory);
    }
    if (rect.width * rect.height < fewest_pixels) return compute_singly(part, memory);
    for (const Part& half : halves_to_read_least(part)) compute_in_rows(half, memory);
  }

  [[nodiscard]] std::array<Part, 2> halves_to_read_least(const Part& part) const {
    const auto loaded = [&](const std::array<Part, 2>& halves) {
      return pixels_in(rule_.footprint(core::area_of(halves[0].rect))) +
             pixels_in(rule_.footprint(core::area_of(halves[1].rect)));
    };
    if (part.rect.width == 1 || part.rect.height == 1) return part.halves(part.rect.height == 1);
    return std::ranges::min(part.halves(false), part.halves(true), {}, loaded);
  }

  template <class T>
  static void row(Rule rule, const T* __restrict in, std::ptrdiff_t pitch, int top, T* __restrict out, int left,
                  int right, int y) {
    for (int x = left; x < right; ++x) rule(Around<T>{in, pitch, top}, x, y, in, out + x);
  }

  void compute_from(const PlaneRows& in, const Part& part, const Memory& memory) const {
    const Rect& rect = part.rect;
    with_sample_type(type_, [&]<class T>() {
      for (int y = rect.y; y < rect.bottom(); ++y) {
        const PlaneRows out = memory.out.from(rect.x, y);
        for (int c = 0; c < source_.planes(); ++c) {
          row(rule_, in.at<T>(c, 0, in.top), in.stride / size_of(type_), in.top, out.at<T>(c, 0, y), rect.x,
              rect.right(), y);
        }
        store(part, out, y, y + 1);
      }
    });
  }

  void compute_singly(const Part& part, const Memory& memory) const {
    for (int y = part.rect.y; y < part.rect.bottom(); ++y) {
      const PlaneRows out = memory.out.from(part.rect.x, y);
      gather_singly(rule_, {source_, part}, y, aligned_, static_cast<int>(node_.outputs.size()), type_, out);
      store(part, out, y, y + 1);
    }
  }

  Rule rule_;
  Loader aligned_;
  SampleType type_;
};

std::unique_ptr<GroupKernel> make_gather(const KernelSetup& setup) {
  const auto make = [&]<class Rule>(const Rule& rule) -> std::unique_ptr<GroupKernel> {
    if constexpr (HasTunedKernel<Rule>) {
      return make_tuned_kernel(setup, rule);
    } else {
      return std::make_unique<GatherKernel<Rule>>(setup, rule);
    }
  };
  return std::visit(make, setup.group.nodes[0].as<core::Gather>()->rule);
}

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

std::unique_ptr<GroupKernel> make_gather_kernel(const KernelSetup& setup) {
  return PIXLANE_FOR_TARGET(setup.target, make_gather)(setup);
}

}  // namespace pixlane::cpu
#endif

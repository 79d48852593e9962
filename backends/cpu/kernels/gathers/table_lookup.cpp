// Looks samples up in tables that the pipeline has computed.
#include <algorithm>
#include <array>

#include "backends/cpu/executor/patch_kernel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/gathers/table_lookup.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

#include "backends/cpu/kernels/vectors/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

using ops::TableLookup;
using ops::u32;
using ops::u8;

template <class T>
class TableLookupKernel final : public PatchKernel {
 public:
  explicit TableLookupKernel(const KernelSetup& setup)
      : PatchKernel(setup),
        rule_(*node_.gather_as<TableLookup>()),
        image_(setup, node_.aligned(), false),
        table_port_(core::place_of(setup.group.loads, node_.inputs[0], true).port),
        look_up_(point_kernel(setup.target, ops::Lookup{}, image_.type(), image_.type())) {
    set_patch({8192, 64});
  }

 private:
  // Columns between the centres of the same two tiles.
  struct Run {
    int begin, end;
    TableLookup::Between between;
  };

  struct Memory {
    PlaneRows image, out;
    float* weights;
    Run* runs;
    u32* corners;  // For u8 and each run: the four tiles' entries for each level, side by side.
    u32* words;    // For each pixel, its four entries: in one word, or in two arrays.
  };

  Memory carve(Scratch& scratch) const {
    const std::size_t runs = rule_.across.tiles + 1;
    return {image_.room(scratch, {patch_.width, 1}), results(scratch, 1),
            scratch.take<float>(patch_.width),       scratch.take<Run>(runs),
            scratch.take<u32>(runs * 256),           scratch.take<u32>(sizeof(T) * patch_.width)};
  }
  void reserve(Scratch& scratch) const override { carve(scratch); }

  int find_runs(const Rect& rect, const Memory& memory) const {
    int count = 0;
    for (int i = 0; i < rect.width; ++i) {
      const TableLookup::Between here = TableLookup::between(rule_.across, rect.x + i);
      memory.weights[i] = here.weight;
      const Run* last = count > 0 ? &memory.runs[count - 1] : nullptr;
      if (last == nullptr || last->between.first != here.first || last->between.second != here.second)
        memory.runs[count++] = {i, i, here};
      memory.runs[count - 1].end = i + 1;
    }
    return count;
  }

  static void mix_words(const u32* __restrict words, const float* __restrict right, float below, T* __restrict out,
                        int count) {
    constexpr int in_word = 4 / sizeof(T);
    for (int i = 0; i < count; ++i) {
      const auto entry = [&](int k) HWY_ATTR {
        const u32 word = words[k / in_word * count + i];
        return static_cast<float>(static_cast<int>(word >> 32 / in_word * (k % in_word) & ops::highest<T>));
      };
      // A mix of entries needs no saturating, and is never negative.
      const float raised = TableLookup::mix(entry(0), entry(1), entry(2), entry(3), right[i], below) + 0.5F;
      out[i] = static_cast<T>(static_cast<int>(raised));
    }
  }

  void compute(const Part& patch, Scratch& scratch) const override {
    const Memory memory = carve(scratch);
    const Rect& rect = patch.rect;
    const auto table = [&](int column, int row) {
      return reinterpret_cast<const T*>(patch.loads[table_port_].at(0, row * rule_.across.tiles + column));
    };
    const std::span runs(memory.runs, rule_.tiled ? find_runs(rect, memory) : 0);
    T* out = memory.out.template at<T>(0, 0, 0);
    TableLookup::Between last{-1, -1, 0};
    // The image's load comes before the table's. Read where they are, bytes arrive while others are looked up.
    const bool in_place = sizeof(T) == 1 && table_port_ == 1 && patch.loads[0].pixel_stride == 1;
    for (int y = rect.y; y < rect.bottom(); ++y) {
      const T* in =
          in_place ? reinterpret_cast<const T*>(patch.loads[0].at(rect.x, y))
                   : image_.load(patch, {rect.x, y, rect.right(), y + 1}, memory.image).template at<T>(0, rect.x, y);
      const TableLookup::Between v = TableLookup::between(rule_.down, y);
      for (const Run& run : runs) {
        const TableLookup::Between& h = run.between;
        const std::array t{table(h.first, v.first), table(h.second, v.first), table(h.first, v.second),
                           table(h.second, v.second)};
        if constexpr (sizeof(T) == 1) {
          u32* corners = memory.corners + (&run - runs.data()) * 256;
          for (int level = 0; level < 256 && (v.first != last.first || v.second != last.second); ++level)
            corners[level] = t[0][level] | t[1][level] << 8 | t[2][level] << 16 | u32{t[3][level]} << 24;
          std::transform(in + run.begin, in + run.end, memory.words + run.begin,
                         [corners](u8 level) { return corners[level]; });
        } else {
          u32* upper = memory.words;
          u32* lower = upper + rect.width;
          for (int i = run.begin, end = run.end; i < end; ++i) {
            const T level = in[i];
            upper[i] = t[0][level] | u32{t[1][level]} << 16;
            lower[i] = t[2][level] | u32{t[3][level]} << 16;
          }
        }
      }
      last = v;
      if (!rule_.tiled) {
        const ops::Lookup lookup{table(0, 0)};
        look_up_({.parameters = &lookup,
                  .in = {reinterpret_cast<const std::byte*>(in)},
                  .out = {memory.out.first},
                  .count = rect.width});
      } else {
        mix_words(memory.words, memory.weights, v.weight, out, rect.width);
      }
      store(patch, memory.out.from(rect.x, y), y, y + 1);
    }
  }

  TableLookup rule_;
  Loader image_;
  std::size_t table_port_;
  RowKernel look_up_;
};

std::unique_ptr<GroupKernel> make_table_lookup(const KernelSetup& setup) {
  if (setup.group.stores[0].type == SampleType::u8) return std::make_unique<TableLookupKernel<u8>>(setup);
  return std::make_unique<TableLookupKernel<ops::u16>>(setup);
}

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

std::unique_ptr<GroupKernel> make_tuned_kernel(const KernelSetup& setup, const ops::TableLookup& /*rule*/) {
  return PIXLANE_FOR_TARGET(setup.target, make_table_lookup)(setup);
}

}  // namespace pixlane::cpu
#endif

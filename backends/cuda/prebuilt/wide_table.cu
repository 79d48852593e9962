// A table of 16-bit samples takes 128 KB. The interpreter's shared memory leaves the cache too little room for that, so
// a large image takes this kernel, which has none.
#include "backends/cuda/prebuilt/sample_lines.cuh"
#include "backends/cuda/prebuilt/wide_table.hpp"

namespace pixlane::gpu {
namespace {

using ops::u16;

constexpr int threads = 256;
constexpr int rows_a_thread = 16;

struct Work {
  Lines inputs[max_channels], outputs[max_channels];
  const u16* tables[max_channels];  // Null for a channel that only passes through.
  u32 signs[max_channels];          // Flipping this bit makes an index of a sample.
  u32 channels;
  u32 columns;  // Of blocks.
  Rect rect;
};

// A thread has a run down one channel of a column. Those of a pixel go to neighbouring lanes.
PIXLANE_KERNEL look_up(const Work& work) {
  const u32 sample = blockIdx.x % work.columns * threads + threadIdx.x;
  const u32 c = sample % work.channels;
  if (sample / work.channels >= work.rect.width) return;
  const int x = work.rect.x + sample / work.channels;
  const int y = work.rect.y + blockIdx.x / work.columns * rows_a_thread;
  u32 bits[rows_a_thread];
  SampleLine::down(work.inputs[c], x, y).load(bits, work.rect.bottom() - y);
  if (const u16* table = work.tables[c]) {
    const u32 sign = work.signs[c];
#pragma unroll
    for (u32& each : bits) each = __ldg(table + (each ^ sign));
  }
  SampleLine::down(work.outputs[c], x, y).store(std::move(bits), work.rect.bottom() - y);
}

struct Route {
  ChannelPlace from, to;
  std::size_t node;  // That has its table; past the group's last if none has.
};

class WideTableKernel final : public Kernel {
 public:
  WideTableKernel(std::vector<Route> routes, std::unique_ptr<Kernel> otherwise)
      : routes_(std::move(routes)), otherwise_(std::move(otherwise)) {}

  void launch(const Launch& launch) const override {
    // Fewer rows or columns than these would leave threads idle.
    const core::Size size = launch.group.size;
    if (size.width < threads || size.height < 4 * rows_a_thread) return otherwise_->launch(launch);
    const auto channels = static_cast<u32>(routes_.size());
    const u32 columns = core::divide_up<i64>(i64{launch.rect.width} * channels, threads);
    Work work{{}, {}, {}, {}, channels, columns, launch.rect};
    const std::vector<std::byte>* latest = nullptr;
    const u16* its_copy = nullptr;
    for (u32 c = 0; c < channels; ++c) {
      const Route& route = routes_[c];
      work.inputs[c] = Lines(route.from.loaded(launch));
      work.outputs[c] = Lines(route.to.stored(launch));
      if (route.node == launch.group.nodes.size()) continue;
      // Channels that share a table share its copy, and so its room in the cache.
      const std::vector<std::byte>& table = *launch.group.nodes[route.node].point()->table;
      if (&table != latest) its_copy = reinterpret_cast<const u16*>(launch.constant(std::span(table)));
      latest = &table;
      work.tables[c] = its_copy;
      work.signs[c] = route.to.type == SampleType::i16 ? 0x8000 : 0;
    }
    launch_on<threads, look_up>(launch.launcher, dim3(columns * core::divide_up(launch.rect.height, rows_a_thread)),
                                work);
  }

 private:
  std::vector<Route> routes_;
  std::unique_ptr<Kernel> otherwise_;
};

}  // namespace

std::unique_ptr<Kernel> make_wide_table_kernel(const core::Program& program, const core::Group& group,
                                               std::unique_ptr<Kernel> otherwise) {
  const std::vector<ChannelPlace> stores = ChannelPlace::of_stores(group);
  const auto maker_of = [&](core::PlaneId plane) -> std::size_t {
    return std::ranges::find(group.nodes, plane, [](const core::Node& node) { return node.outputs[0]; }) -
           group.nodes.begin();
  };
  const auto looks_up_once = [&](const core::Node& node) {
    return node.point()->table && maker_of(node.inputs[0]) == group.nodes.size() &&
           std::ranges::count(stores, node.outputs[0], &ChannelPlace::plane) == 1;
  };
  const auto is_wide = [](const ChannelPlace& place) { return size_of(place.type) == sizeof(u16); };
  if (group.nodes.empty() || stores.size() > max_channels || !std::ranges::all_of(stores, is_wide) ||
      !std::ranges::all_of(group.nodes, looks_up_once))
    return otherwise;
  std::vector<Route> routes;
  for (const ChannelPlace& store : stores) {
    const std::size_t node = maker_of(store.plane);
    const core::PlaneId from = node < group.nodes.size() ? group.nodes[node].inputs[0] : store.plane;
    routes.push_back({ChannelPlace::of_input(program, group, from), store, node});
  }
  return std::make_unique<WideTableKernel>(std::move(routes), std::move(otherwise));
}

}  // namespace pixlane::gpu

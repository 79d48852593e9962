// Generates and launches the kernel for one stencil that reads device memory directly.
#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "backends/cuda/fused/generators.hpp"
#include "backends/cuda/fused/textures.hpp"
#include "backends/cuda/fused/window_type.hpp"
#include "backends/cuda/launch/lone_window.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::gpu {
namespace {

using core::divide_up;
using core::round_up;
using kernels::warp_size;

// Sixteen samples a lane were no faster on an H100, and halve the warps that fit.
constexpr int widest_share = 8;
// The rest of a wave is left for the margin's blocks.
constexpr int percent_for_strips = 95;

// What becomes of each of the stencil's planes.
std::vector<core::PlaneId> last_planes(std::span<const core::Node> nodes) {
  const std::span<const core::Node> window = before_table(nodes);
  std::vector<core::PlaneId> results = results_of(window);
  std::ranges::transform(nodes.subspan(window.size()), results.begin(),
                         [](const core::Node& node) { return node.outputs[0]; });
  return results;
}

// For each store, the load that holds its inputs in the same order; empty if there is a store without one.
std::vector<std::size_t> match_ports(const core::Group& group) {
  const core::Node& node = group.nodes[0];
  const std::vector<core::PlaneId> results = last_planes(group.nodes);
  std::vector<std::size_t> loads;
  for (const core::Port& store : group.stores) {
    auto inputs = store.planes;
    for (int c = 0; c < store.channels; ++c) {
      const auto output = std::ranges::find(results, store.planes[c]);
      if (output == results.end()) return {};
      inputs[c] = node.inputs[output - results.begin()];
    }
    const auto load = std::ranges::find_if(
        group.loads, [&](const core::Port& port) { return port.planes == inputs && port.channels == store.channels; });
    if (load == group.loads.end()) return {};
    loads.push_back(load - group.loads.begin());
  }
  return loads;
}

class MarchKernel final : public Generated {
 public:
  MarchKernel(const core::Program& program, const core::Group& group, Variant variant, const Architecture& architecture)
      : window_(program, group.nodes[0], before_table(group.nodes).size() > 1),
        variant_(variant),
        multiprocessors_(architecture.multiprocessors),
        step_(group.stores[0].channels),
        load_of_(match_ports(group)),
        field_(arguments_.add("March", [this](const Launch& launch) { return march_for(launch); })) {
    const core::Stencil& stencil = window_.stencil;
    share_ = window_.share(step_, std::min(widest_share, 16 / std::max(size_of(window_.from), size_of(window_.to))));
    if (group.size.height == 1) share_.rows = 1;
    const int halo = stencil.radius_x() * step_;
    const bool whole_chunks = variant == Variant::warp || variant == Variant::texture;
    margin_ = round_up(halo, whole_chunks ? share_.samples : 4 / size_of(window_.from));
    if (variant == Variant::warp) lanes_ -= 2 * margin_ / share_.samples;
    if (lanes_ < warp_size / 4)
      refuse_variant(variant, fmt::format("a halo of {} samples on each side leaves a warp too few lanes", halo));
    const std::vector<core::PlaneId> results = last_planes(group.nodes);
    for (const core::Port& port : group.stores) {
      for (int c = 0; c < step_; ++c) plane_of_.push_back(std::ranges::find(results, port.planes[c]) - results.begin());
    }
    const bool constant = stencil.border == Border::constant;
    definitions_.insert(window_.definition);
    const std::size_t window_nodes = before_table(group.nodes).size();
    const auto write = [from = window_.from, window_nodes](const Launch& launch, std::byte* to) {
      const core::Stencil& own = *launch.group.nodes[0].stencil();
      write_parameters(own, from, to);
      if (const std::optional<ops::Sharpen> sharpen = sharpening_of(launch.group.nodes.first(window_nodes)))
        std::memcpy(to + own.weight_bytes(), &sharpen->amount, sizeof(float));
    };
    const std::string weights = arguments_.add(window_.name, window_.parameter_bytes, alignof(float), write).name;
    const bool has_table = window_nodes < group.nodes.size();
    const std::string table = has_table ? write_table() : "";
    write_source(Kind::march, kernels::march_threads,
                 fmt::format("{}  Marcher<{}, Path::{}, {}, {}, {}, {}>::run({}, {}, {});\n", table, window_.name,
                             to_string(variant), share_.samples, step_, share_.rows, constant, field_.name, weights,
                             has_table ? "bytes" : "Unchanged{}"));
  }

  void count_constants(const core::Program& /*program*/, const core::Group& group,
                       ConstantBytes& bytes) const override {
    if (uploads_weights()) bytes.add_upload(window_.parameter_bytes);
    bytes.add(group.nodes.back());
  }

  void bind(const LoadedKernel& kernel) override {
    Generated::bind(kernel);
    const int blocks = kernel.blocks_per_multiprocessor(kernels::march_threads);
    resident_warps_ = std::max(blocks, 1) * multiprocessors_ * kernels::march_threads / warp_size;
  }

  void launch(const Launch& launch) const override {
    const ArgumentBlock::Bytes arguments = arguments_.bound_to(launch);
    auto march = arguments.get<kernels::March>(field_);
    const Rect& rect = launch.rect;
    march.rect = {rect.x * step_, rect.y, rect.right() * step_, rect.bottom()};
    place_chunks(launch, march);
    if (variant_ == Variant::texture) launch.launcher.textures()->make_room();
    for (std::size_t index = 0; index < load_of_.size(); ++index) {
      const core::Surface& input = launch.loads[load_of_[index]];
      kernels::March::Plane& plane = march.planes[index];
      plane.input = surface_of(input);
      plane.output = surface_of(launch.stores[index]);
      if (variant_ != Variant::texture) continue;
      const bool zero_border = march.border == Border::constant;
      plane.narrow_texture = launch.launcher.textures()->over(input, size_of(window_.from), zero_border);
      if (march.columns > 0)
        plane.wide_texture =
            launch.launcher.textures()->over(input, share_.samples * size_of(window_.from), zero_border);
    }
    march.rows = strip_rows(rect.height, march.columns * load_of_.size() * launch.launcher.images());
    // In a batch, a small image should still fill a block.
    constexpr int block_warps = kernels::march_threads / warp_size;
    if (launch.launcher.images() > 1 && march.columns > 0)
      march.rows = std::min(
          march.rows, round_up(divide_up<int>(rect.height, divide_up<int>(block_warps, march.columns)), share_.rows));
    const std::size_t margin_columns = rect.width * step_ - (march.end - march.begin);
    march.margin_blocks =
        divide_up(margin_columns * divide_up(rect.height, kernels::margin_rows), kernels::march_threads);
    const std::size_t warps = std::size_t{march.columns} * divide_up(rect.height, march.rows);
    arguments.set(field_, march);
    start(launch, arguments, march.margin_blocks + divide_up(warps, kernels::march_threads / warp_size), 0,
          load_of_.size());
  }

 private:
  [[nodiscard]] bool uploads_weights() const { return variant_ == Variant::global || variant_ == Variant::readonly; }

  std::string write_table() {
    definitions_.insert("#include \"backends/cuda/kernels/point.cuh\"\n");
    const auto upload = [](const Launch& launch) {
      return launch.launcher.upload(*launch.group.nodes.back().point()->table);
    };
    return fmt::format("  __shared__ ByteTable bytes;\n  bytes.copy_from({});\n  __syncthreads();\n",
                       arguments_.add("Lookup", upload).name);
  }

  // What is the same for every rectangle.
  [[nodiscard]] kernels::March march_for(const Launch& launch) const {
    const core::Stencil& stencil = *launch.group.nodes[0].stencil();
    kernels::March march{};
    for (std::size_t i = 0; i < plane_of_.size(); ++i)
      march.planes[i / step_].fills[i % step_] = stencil.fills[plane_of_[i]];
    march.width = launch.group.size.width;
    march.height = launch.group.size.height;
    march.border = stencil.border;
    const auto is_zero = [](float fill) { return ops::bits_of(fill) == 0; };
    march.texture_border = stencil.border == Border::replicate ||
                           (stencil.border == Border::constant && std::ranges::all_of(stencil.fills, is_zero));
    if (uploads_weights()) {
      std::vector<std::byte> parameters(window_.parameter_bytes);
      write_parameters(stencil, window_.from, parameters.data());
      march.window = launch.launcher.upload(parameters);
    }
    return march;
  }

  // Lays the lanes' chunks so that their stores are aligned, or so that each is one texel.
  void place_chunks(const Launch& launch, kernels::March& march) const {
    const int chunk = share_.samples;
    int left = march.rect.left;
    int right = march.rect.right;
    for (const core::Surface& input : launch.loads) {
      left = std::max(left, input.held.x * step_ + margin_);
      right = std::min(right, input.held.right() * step_ - margin_);
    }
    constexpr int sector = 32;
    const auto address = reinterpret_cast<std::uintptr_t>(launch.stores[0].at(launch.rect.x, launch.rect.y));
    march.first = march.rect.left - static_cast<int>(address % sector) / size_of(window_.to);
    if (variant_ == Variant::texture) {
      const int origin = launch.loads[0].held.x * step_;
      march.first = origin + (march.rect.left - origin) / chunk * chunk;
      const auto same_origin = [&](const core::Surface& input) { return input.held.x == launch.loads[0].held.x; };
      if (!std::ranges::all_of(launch.loads, same_origin)) right = left;
    }
    march.begin = march.first + round_up(left - march.first, chunk);
    march.end = march.begin + std::max(right - march.begin, 0) / chunk * chunk;
    if (march.end == march.begin) march.first = march.begin = march.end = march.rect.right;
    march.columns = divide_up(march.end - march.first, lanes_ * chunk);
  }

  // Each strip reads its halo again, so long ones waste less; but the GPU must have a whole number of waves of them.
  [[nodiscard]] int strip_rows(int height, std::size_t columns) const {
    const int halo = window_.stencil.window.height - 1;
    const std::int64_t warps_a_row = std::max(static_cast<std::int64_t>(columns), std::int64_t{1});
    // Small windows on wide samples are bound by memory, which short strips read in a better order.
    const std::int64_t longest = std::max(8, 8 * halo / (halo > 4 ? 1 : size_of(window_.from)));
    const std::int64_t waves = divide_up(warps_a_row * divide_up<std::int64_t>(height, longest), resident_warps_);
    const std::int64_t strips =
        std::max<std::int64_t>(waves * resident_warps_ * percent_for_strips / 100 / warps_a_row, 1);
    return round_up(static_cast<int>(divide_up<std::int64_t>(height, strips)), share_.rows);
  }

  WindowType window_;
  Variant variant_;
  int multiprocessors_;
  int step_;
  std::vector<std::size_t> load_of_;
  std::vector<std::size_t> plane_of_;  // For each channel of each store, its place among the node's planes.
  ArgumentBlock::Field field_;
  WindowType::Share share_{};
  int margin_ = 0;         // The samples that a chunk reads on each side of its own.
  int lanes_ = warp_size;  // Those that write.
  int resident_warps_ = 1;
};

}  // namespace

bool can_march(const core::Group& group) {
  return is_lone_window(before_table(group.nodes)) && !match_ports(group).empty() &&
         group.size.width <= max_side / group.stores[0].channels;
}

std::unique_ptr<Generated> generate_march(const core::Program& program, const core::Group& group, Variant variant,
                                          const Architecture& architecture) {
  return std::make_unique<MarchKernel>(program, group, variant, architecture);
}

}  // namespace pixlane::gpu

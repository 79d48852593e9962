// Runs a program node by node, on whole planes.
#include "backends/reference/backend.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "api/image/views.hpp"
#include "api/program/point_values.hpp"
#include "backends/reference/operations.hpp"
#include "support/float_mode.hpp"
#include "support/overloaded.hpp"
#include "support/stopwatch.hpp"

namespace pixlane::reference {
namespace {

using core::PlaneId;

class Executable final : public core::Executable {
 public:
  explicit Executable(std::shared_ptr<const core::Program> program) : program_(std::move(program)) { assign_stores(); }

  void run(std::span<const core::Job> jobs, const core::RunContext& context) override {
    const core::DefaultFloatMode mode;
    const core::Stopwatch stopwatch;
    for (const core::Job& job : jobs) {
      for (std::size_t i = 0; i < job.inputs.size(); ++i) load(program_->inputs[i], job.inputs[i]);
      for (const core::Node& node : program_->nodes) compute(node);
      for (std::size_t i = 0; i < job.outputs(); ++i) store(program_->outputs[i], job.result(i));
    }
    if (context.timings != nullptr) context.timings->compute_ms += stopwatch.milliseconds();
  }

  std::size_t memory_needed(const Rect& /*region*/) override {
    std::vector<std::size_t> largest(stores_.size());
    for (std::size_t id = 0; id < store_of_.size(); ++id) {
      const core::PlaneInfo& info = program_->planes[id];
      const std::size_t bytes =
          std::max<std::size_t>(size_of(info.type), sizeof(float)) * info.size.width * info.size.height;
      largest[store_of_[id]] = std::max(largest[store_of_[id]], bytes);
    }
    return std::reduce(largest.begin(), largest.end());
  }

  [[nodiscard]] std::size_t memory_held() const override {
    std::size_t bytes = scratch_.capacity() * sizeof(float);
    for (const Samples& store : stores_)
      bytes +=
          store.values.capacity() * sizeof(float) + (store.counts.capacity() + store.reals.capacity()) * sizeof(double);
    return bytes;
  }

 private:
  static constexpr int most_inputs = max_channels + 2;

  // A view or a constant is copied out each time that it is read, into one of the first stores.
  [[nodiscard]] bool is_copied(std::size_t id) const {
    return program_->planes[id].view || program_->planes[id].constant;
  }

  // A plane takes over the memory of one that nothing reads any more, so long chains need little.
  void assign_stores() {
    const core::Program& program = *program_;
    std::vector<int> readers(program.planes.size());
    for (const core::Result& output : program.outputs) {
      for (const PlaneId id : output.ids) ++readers[program.stored(id)];
    }
    store_of_.assign(program.planes.size(), 0);
    std::vector<bool> computed(program.planes.size());
    for (const core::Node& node : program.nodes) {
      for (const PlaneId id : node.inputs) ++readers[program.stored(id)];
      for (const PlaneId id : node.outputs) computed[id] = true;
    }
    int count = most_inputs;
    for (std::size_t id = 0; id < computed.size(); ++id) store_of_[id] = computed[id] || is_copied(id) ? 0 : count++;
    std::vector<int> spare;
    for (const core::Node& node : program.nodes) {
      for (const PlaneId id : node.outputs) {
        store_of_[id] = spare.empty() ? count++ : spare.back();
        if (!spare.empty()) spare.pop_back();
      }
      for (const PlaneId id : node.inputs) {
        if (--readers[program.stored(id)] == 0 && !program.planes[id].constant)
          spare.push_back(store_of_[program.stored(id)]);
      }
    }
    stores_.resize(count);
  }

  Samples& plane(PlaneId id) { return stores_[store_of_[id]]; }

  Samples& fresh(PlaneId id) {
    plane(id).reshape(program_->planes[id]);
    return plane(id);
  }

  const Samples& read(PlaneId id, int position) {
    if (!is_copied(id)) return plane(id);
    const core::PlaneInfo& info = program_->planes[id];
    store_of_[id] = position;
    Samples& seen = fresh(id);
    if (!info.view) {
      std::ranges::fill(seen.values, info.constant.value_or(0));
      return seen;
    }
    const core::View& view = *info.view;
    for (int y = 0; y < seen.size.height; ++y) {
      const int row = ops::source_index(y + view.neighbour.y, seen.size.height, view.neighbour.border);
      for (int x = 0; x < seen.size.width; ++x) {
        const int column = ops::source_index(x + view.neighbour.x, seen.size.width, view.neighbour.border);
        seen.at(x, y) = row < 0 || column < 0
                            ? view.fill
                            : plane(view.of).at((view.x + (view.spreads_x ? 0 : column)) >> view.shift_x,
                                                (view.y + (view.spreads_y ? 0 : row)) >> view.shift_y);
      }
    }
    return seen;
  }

  // Calls `visit(address, x, y)` on each sample of one channel, with its place in the channel's plane.
  template <class Visit>
  static void each_sample(const core::Patch& patch, int channel, const Visit& visit) {
    const ImageView& view = patch.view;
    const int across = channel > 0 ? view.format().column_unit() : 1;
    const int down = channel > 0 ? view.format().row_unit() : 1;
    for (int y = 0; y < view.height(); y += down) {
      throw_if_stopped();
      for (int x = 0; x < view.width(); x += across)
        visit(view.address(x, y, channel), (patch.x + x) / across, (patch.y + y) / down);
    }
  }

  void load(const core::Planes& image, const core::Patch& patch) {
    const ImageView& view = patch.view;
    with_sample_type(core::storage_type(view.format().type), [&]<class T>() {
      for (int c = 0; c < view.format().channels(); ++c) {
        Samples& samples = fresh(image.ids[c]);
        // What lies outside a part does not reach the result, but must be a sample of its type.
        if (view.spec() != image.spec) std::ranges::fill(samples.values, 0.0F);
        each_sample(patch, c, [&](const std::byte* from, int x, int y) {
          T sample{};
          std::memcpy(&sample, from, sizeof sample);
          samples.at(x, y) = sample;
        });
      }
    });
  }

  void store(const core::Result& result, const core::Patch& output) {
    const core::Patch patch{output.view, output.x + result.x, output.y + result.y};
    for (int c = 0; c < output.view.format().channels(); ++c) {
      const Samples& samples = read(result.ids[c], 0);
      const auto write = [&]<class T>(const auto& values) {
        each_sample(patch, c, [&](std::byte* to, int x, int y) {
          const auto sample = static_cast<T>(values[samples.index(x, y)]);
          std::memcpy(to, &sample, sizeof sample);
        });
      };
      if (samples.type == SampleType::u64) {
        write.operator()<ops::u64>(samples.counts);
      } else if (samples.type == SampleType::f64) {
        write.operator()<double>(samples.reals);
      } else {
        with_sample_type(samples.type, [&]<class T>() { write.operator()<T>(samples.values); });
      }
    }
  }

  void compute(const core::Node& node) {
    throw_if_stopped();
    std::array<const Samples*, most_inputs> all{};
    for (int i = 0; i < std::ssize(node.inputs); ++i) read(node.inputs[i], i);
    std::ranges::transform(node.inputs, all.begin(), [&](PlaneId id) { return &plane(id); });
    const std::span<const Samples* const> inputs = std::span(all).first(node.inputs.size());
    for (const PlaneId id : node.outputs) fresh(id);
    const auto each_plane = [&](const auto& run) {
      for (std::size_t i = 0; i < node.inputs.size(); ++i) run(plane(node.inputs[i]), plane(node.outputs[i]), i);
    };
    using In = const Samples&;
    using Out = Samples&;
    const core::Overloaded run{
        [&](const core::Point& point) { compute_point(point, node); },
        [&](const core::Gather& gather) { compute_gather(gather, inputs, node); },
        [&](const core::Stencil& stencil) {
          each_plane([&](In in, Out out, auto i) { run_stencil(stencil, stencil.fills[i], in, out, scratch_); });
        },
        [&](const ops::Tile& tile) { each_plane([&](In in, Out out, auto) { run_tiles(tile, in, out, scratch_); }); },
        [&](const core::Resample& own) { each_plane([&](In in, Out out, auto) { run_resample(own, in, out); }); },
        [&](const ops::Count& count) { each_plane([&](In in, Out out, auto) { run_count(count, in, out); }); },
        [&](const ops::Derive& derive) { each_plane([&](In in, Out out, auto) { run_derive(derive, in, out); }); },
        [&](const ops::Moments&) { each_plane([](In in, Out out, auto) { run_moments(in, out); }); },
        [&](const ops::Percentiles& own) {
          each_plane([&](In in, Out out, auto) { run_percentiles(own, in, out, scratch_); });
        },
        [&](const core::Hysteresis&) { each_plane([](In in, Out out, auto) { run_hysteresis(in, out); }); },
        [&](const ops::ColumnMedian&) { run_column_median(*inputs[0], plane(node.outputs[0]), scratch_); },
        [&](const ops::Sets& sets) { run_sets(sets, *inputs[0], plane(node.outputs[0])); },
        [&](const ops::Distance&) { run_distance(*inputs[0], plane(node.outputs[0])); },
        [&](const ops::Watershed& own) { run_watershed(own, inputs, plane(node.outputs[0])); },
        [&](const ops::Census& own) { run_census(own, inputs, plane(node.outputs[0])); },
        [&](const ops::LabelCheck& own) { run_label_check(own, *inputs[0], plane(node.outputs[0])); }};
    std::visit(run, node.operation);
  }

  void compute_point(const core::Point& point, const core::Node& node) {
    std::array<const float*, core::max_arity> inputs{};
    std::array<float*, core::max_arity> outputs{};
    for (std::size_t i = 0; i < node.inputs.size(); ++i) inputs[i] = plane(node.inputs[i]).values.data();
    for (std::size_t i = 0; i < node.outputs.size(); ++i) outputs[i] = plane(node.outputs[i]).values.data();
    const Samples& first = plane(node.outputs[0]);
    core::compute_values(point.operation, first.type, inputs, outputs, first.values.size());
  }

  void compute_gather(const core::Gather& gather, std::span<const Samples* const> inputs, const core::Node& node) {
    std::array<Samples*, max_channels> outputs{};
    std::ranges::transform(node.outputs, outputs.begin(), [&](PlaneId id) { return &plane(id); });
    run_gather(gather, inputs, std::span(outputs).first(node.outputs.size()));
  }

  std::shared_ptr<const core::Program> program_;
  std::vector<int> store_of_;
  std::vector<Samples> stores_;
  std::vector<float> scratch_;
};

class Executor final : public core::Executor {
 public:
  std::unique_ptr<core::Executable> prepare(std::shared_ptr<const core::Program> program,
                                            const core::PrepareOptions& /*options*/) override {
    return std::make_unique<Executable>(std::move(program));
  }
};

}  // namespace

std::unique_ptr<core::Executor> make_executor() { return std::make_unique<Executor>(); }

}  // namespace pixlane::reference

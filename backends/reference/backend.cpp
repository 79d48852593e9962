// Runs a program node by node, on whole planes.
#include "backends/reference/backend.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "api/src/float_mode.hpp"
#include "api/src/point_values.hpp"
#include "api/src/stopwatch.hpp"
#include "backends/reference/operations.hpp"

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
      for (std::size_t i = 0; i < job.inputs.size(); ++i) load(program_->inputs[i], job.inputs[i].view);
      for (PlaneId id = 0; id < std::ssize(program_->planes); ++id) {
        if (const std::optional<float> value = program_->planes[id].constant)
          std::ranges::fill(fresh(id).values, *value);
      }
      for (const core::Node& node : program_->nodes) compute(node);
      store(job.output);
    }
    if (context.timings != nullptr) context.timings->compute_ms += stopwatch.milliseconds();
  }

 private:
  // A plane takes over the memory of one that nothing reads any more, so long chains need little.
  void assign_stores() {
    const core::Program& program = *program_;
    std::vector<int> readers(program.planes.size());
    for (const PlaneId id : program.output.ids) ++readers[id];
    store_of_.assign(program.planes.size(), 0);
    std::vector<bool> computed(program.planes.size());
    for (const core::Node& node : program.nodes) {
      for (const PlaneId id : node.inputs) ++readers[id];
      for (const PlaneId id : node.outputs) computed[id] = true;
    }
    int count = 0;
    for (std::size_t id = 0; id < computed.size(); ++id) store_of_[id] = computed[id] ? 0 : count++;
    std::vector<int> spare;
    for (const core::Node& node : program.nodes) {
      for (const PlaneId id : node.outputs) {
        store_of_[id] = spare.empty() ? count++ : spare.back();
        if (!spare.empty()) spare.pop_back();
      }
      for (const PlaneId id : node.inputs) {
        if (--readers[id] == 0) spare.push_back(store_of_[id]);
      }
    }
    stores_.resize(count);
  }

  Samples& plane(PlaneId id) { return stores_[store_of_[id]]; }

  Samples& fresh(PlaneId id) {
    plane(id).reshape(program_->planes[id]);
    return plane(id);
  }

  void load(const core::Planes& image, const ImageView& view) {
    core::with_type(view.format().type, [&]<class T>() {
      for (int c = 0; c < view.format().channels(); ++c) {
        Samples& samples = fresh(image.ids[c]);
        for (int y = 0; y < view.height(); ++y) {
          for (int x = 0; x < view.width(); ++x) {
            T sample{};
            std::memcpy(&sample, view.address(x, y, c), sizeof sample);
            samples.at(x, y) = sample;
          }
        }
      }
    });
  }

  void store(const core::Patch& output) {
    const ImageView& view = output.view;
    core::with_type(view.format().type, [&]<class T>() {
      for (int c = 0; c < view.format().channels(); ++c) {
        const Samples& samples = plane(program_->output.ids[c]);
        for (int y = 0; y < view.height(); ++y) {
          for (int x = 0; x < view.width(); ++x) {
            const auto sample = static_cast<T>(samples.at(output.x + x, output.y + y));
            std::memcpy(view.address(x, y, c), &sample, sizeof sample);
          }
        }
      }
    });
  }

  void compute(const core::Node& node) {
    for (const PlaneId id : node.outputs) fresh(id);
    if (const core::Point* point = node.point()) {
      std::array<const float*, core::max_arity> inputs{};
      std::array<float*, core::max_arity> outputs{};
      for (std::size_t i = 0; i < node.inputs.size(); ++i) inputs[i] = plane(node.inputs[i]).values.data();
      for (std::size_t i = 0; i < node.outputs.size(); ++i) outputs[i] = plane(node.outputs[i]).values.data();
      const Samples& first = plane(node.outputs[0]);
      core::compute_values(point->operation, first.type, inputs, outputs, first.values.size());
      return;
    }
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const Samples& input = plane(node.inputs[i]);
      Samples& output = plane(node.outputs[i]);
      if (const core::Stencil* stencil = node.stencil())
        run_stencil(*stencil, stencil->fills[i], input, output, scratch_);
      if (const ops::Tile* tile = node.tile()) run_tiles(*tile, input, output, scratch_);
    }
  }

  std::shared_ptr<const core::Program> program_;
  std::vector<int> store_of_;
  std::vector<Samples> stores_;
  std::vector<float> scratch_;
};

class Executor final : public core::Executor {
 public:
  std::unique_ptr<core::Executable> prepare(std::shared_ptr<const core::Program> program, bool /*wait*/) override {
    return std::make_unique<Executable>(std::move(program));
  }
};

}  // namespace

std::unique_ptr<core::Executor> make_executor() { return std::make_unique<Executor>(); }

}  // namespace pixlane::reference

// Folding a stack of images into one, as the stage `project` does, slice by slice.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "pixlane/engine.hpp"

namespace PIXLANE_PUBLIC pixlane {

/// Whether it has the stage `project`. An engine then takes all the images of a call as one stack, with one result.
bool projects(const Pipeline& pipeline);
/// Whether that takes a median, for which all the slices are held at once.
bool keeps_slices(const Pipeline& pipeline);
/// The `axis` that its `project` names; empty if there is none. `ImageReader::stacks` takes it.
std::string projected_axis(const Pipeline& pipeline);

/// For slices that come one at a time. It keeps none of them unless it takes their median, and it leaves `axis` to its
/// caller. One thread uses it at a time.
class Projection {
 public:
  /// Knowing how many `slices` there are spares a median from moving them.
  Projection(const Engine& engine, const Pipeline& pipeline, std::size_t slices = 0);
  Projection(Projection&& other) noexcept;
  Projection& operator=(Projection&& other) noexcept;
  ~Projection();

  /// Runs the stages before `project`, whose result must be of one size and format for all.
  void add(const ImageView& slice, const RunOptions& options = {});
  void add(const ImageSource& slice, const RunOptions& options = {});

  /// These run the stages after it on what has been added, as `Engine::run` and `Engine::run_into` would.
  [[nodiscard]] Image run(const RunOptions& options = {});
  Tables run_into(const std::vector<NamedImages>& outputs, const RunOptions& options = {});

 private:
  class PIXLANE_PRIVATE State;
  std::unique_ptr<State> state_;
};

}  // namespace PIXLANE_PUBLIC pixlane

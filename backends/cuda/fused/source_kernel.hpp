// Writes the source, the aligned planes and the sink that kernels/gather.cuh describes, from a group's point
// operations.
#pragma once

#include <string>

#include "backends/cuda/fused/port_kernel.hpp"
#include "backends/cuda/kernels/patches.hpp"

namespace pixlane::gpu {

/// A generated kernel for a group with a node that samples, counts or measures.
class SourceKernel : public PortKernel {
 protected:
  SourceKernel(const core::Program& program, const core::Group& group, Variant table_variant);

  /// Each declares a function of that name. The last two work on `chunk` pixels.
  std::string declare_source();
  std::string declare_aligned(int chunk);
  std::string declare_sink(int chunk);

  /// The name of the source's sample type.
  [[nodiscard]] std::string_view type_name() const { return to_string(source_.type); }
  /// Those that the source loads.
  [[nodiscard]] int pixel_bytes() const;

  /// Cuts a launch into patches, and returns their number too.
  static std::pair<kernels::Patches, std::size_t> patches_of(const Rect& rect, core::Size patch);

  /// The launch's own `node_`, and the size of its source.
  [[nodiscard]] const core::Node& node_in(const Piece& piece) const { return piece.group.nodes[position_of(node_)]; }
  [[nodiscard]] core::Size source_size(const Piece& piece) const { return piece.program.planes[node_.inputs[0]].size; }

  const core::Node& node_;
  const core::PlaneInfo& source_;  ///< Of its first plane.

 private:
  std::string bundle_of(std::span<const core::PlaneId> planes);
};

}  // namespace pixlane::gpu

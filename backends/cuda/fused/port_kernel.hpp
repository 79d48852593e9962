// Writes the statements that compute planes from point operations.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "backends/cuda/fused/generated.hpp"
#include "pixlane/engine.hpp"

namespace pixlane::gpu {

/// In the order of its stores and their channels.
std::vector<core::PlaneId> stored_planes(const core::Group& group);

/// A generated kernel whose argument starts with an `Extent` and a `Surface` for each of its group's ports.
class PortKernel : public Generated {
 protected:
  PortKernel(const core::Program& program, const core::Group& group, Variant table_variant);

  /// What one pass needs, found by working back from the planes that it wants.
  struct Pass {
    std::vector<std::size_t> ports;  ///< The loads that it fetches.
    std::string statements;          ///< For the row `r` of a batch. They define each plane under its `name_of`.
    std::string chunk;               ///< An expression for its number of pixels.
    int fetched_bytes = 0;           ///< For each pixel.
  };

  /// Computes `wanted` for `chunk` pixels, from the loads that are `sampled` or from the others. `shared` has an
  /// expression for each plane that a node other than a point operation has made.
  Pass write_pass(std::span<const core::PlaneId> wanted, const std::string& chunk,
                  const std::map<core::PlaneId, std::string>& shared, bool sampled = false);
  /// Declares and fetches a pass's loads at `x` and `y`. Those of neighbours take one row that does not wrap.
  std::string write_fetches(const Pass& pass, const std::string& rows, bool wraps);
  /// Writes the group's stores at `x` and `y + r`, within the `Area` that `wanted` names.
  std::string write_stores(std::string_view wanted);
  /// What the kernel must do first, with all its threads: copy tables to shared memory.
  [[nodiscard]] std::string write_preamble() const;

  [[nodiscard]] std::vector<core::PlaneId> stored_planes() const { return gpu::stored_planes(group_); }
  /// Planes are numbered as they come up, so that programs which number them differently share one kernel.
  std::string name_of(core::PlaneId plane);
  /// By which a launch finds its own node, in `Group::nodes`.
  [[nodiscard]] std::size_t position_of(const core::Node& node) const { return &node - group_.nodes.data(); }

  void set_surfaces(const Launch& launch, ArgumentBlock::Bytes arguments) const;
  /// Starts a kernel whose threads call `find_chunk`.
  void start_chunks(const Launch& launch, ArgumentBlock::Bytes arguments, const Rect& rect, int chunk, int shift) const;

  // What it was made for. Only their structure holds for other programs.
  const core::Program& program_;
  const core::Group& group_;
  ArgumentBlock::Field extent_;
  std::vector<ArgumentBlock::Field> loads_;
  std::vector<ArgumentBlock::Field> stores_;

 private:
  struct Writing;
  void define(core::PlaneId plane, Writing& writing);
  void define_results(const core::Node& node, Writing& writing);
  bool define_packed_luma(const core::Node& node, Writing& writing);
  std::string fetched(std::size_t port, Writing& writing) const;
  std::string write_neighbours(const Pass& pass, std::span<const std::size_t> ports);
  std::string fills_of(std::size_t port);
  const std::string& operation_of(const core::Node& node);
  std::string table_of(const core::Node& node);

  Variant table_variant_;
  std::map<core::PlaneId, const core::Node*> maker_;
  std::map<const core::Node*, std::string> operations_;
  std::map<core::PlaneId, std::string> constants_;
  std::map<core::PlaneId, std::size_t> numbers_;
  std::map<const void*, std::string> uploaded_tables_;
  std::map<std::string, std::string> shared_tables_;  // From an argument to its copy.
};

}  // namespace pixlane::gpu

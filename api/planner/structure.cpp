// What programs have in common when they differ only in sizes and values.
#include "api/planner/structure.hpp"

#include <algorithm>
#include <functional>

namespace pixlane::core {
namespace {

// The place of the first that is like `item`.
template <class T, class Alike>
std::size_t kind_of(const T& item, std::vector<T>& known, const Alike& alike) {
  const auto found = std::ranges::find_if(known, [&](const T& other) { return std::invoke(alike, item, other); });
  if (found != known.end()) return found - known.begin();
  known.push_back(item);
  return known.size() - 1;
}

}  // namespace

void Structure::describe(const Program& program) {
  key_.clear();
  add(program.planes.size(), program.inputs.size(), program.outputs.size(), program.nodes.size());
  add_planes(program);
  for (const Planes& input : program.inputs) add_image(input);
  for (const Planes& output : program.outputs) add_image(output);
  for (const Node& node : program.nodes) {
    add(node.operation.index(), node.reads(), node.aligned().size(), node.pass, node.serves, node.serves >> 32);
    add_list(node.inputs);
    add_list(node.outputs);
    if (const Point* point = node.point()) add(point->operation.index());
    if (const Stencil* stencil = node.stencil())
      add(stencil->filter.index(), stencil->window.width, stencil->window.height, stencil->border);
  }
}

// Of sizes and offsets, it matters only which are equal.
void Structure::add_planes(const Program& program) {
  sizes_.clear();
  views_.assign(1, View{});
  for (const PlaneInfo& plane : program.planes) {
    const int flags = static_cast<int>(plane.type) << 2 | (plane.constant ? 2 : 0) | (plane.view ? 1 : 0);
    add(kind_of(plane.size, sizes_, std::equal_to()) << 8 | flags);
    if (!plane.view) continue;
    const View& view = *plane.view;
    const View crop{.x = view.x, .y = view.y};
    add(view.of, kind_of(crop, views_, &View::is_like), view.is_crop());
    if (view.is_crop()) continue;
    add(view.shift_x, view.shift_y, view.x & view.shift_x, view.y & view.shift_y, view.spreads_x, view.spreads_y);
    add(view.neighbour.x, view.neighbour.y, view.neighbour.border);
  }
}

void Structure::add_image(const Planes& image) {
  add(image.spec.format.color, image.spec.format.type, image.spec.format.planes());
  add_list(image.ids);
}

void Structure::add_list(std::span<const PlaneId> planes) {
  add(planes.size());
  for (const PlaneId plane : planes) add(plane);
}

}  // namespace pixlane::core

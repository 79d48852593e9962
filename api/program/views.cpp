// Views cost no operation. Those that are crops also change places with the point operations beside them.
//
// A crop moves after the point operations that follow it, so that they can join the node before it; regions then see
// to it that only what is kept is computed. Where something else reads the crop, it moves back before all of them,
// so that they can join that node instead.
#include <algorithm>

#include "api/program/builder.hpp"

namespace pixlane::core {

PlaneId Builder::view(const View& seen, Size size) {
  if (seen.is_crop() && size == extent_of(seen.of)) return seen.of;
  const auto [entry, fresh] =
      views_.try_emplace({seen.of, seen.sight(), ops::bits_of(seen.fill), size.width, size.height},
                         static_cast<PlaneId>(program_.planes.size()));
  if (fresh) program_.planes.push_back({.type = type_of(seen.of), .size = size, .view = seen});
  return entry->second;
}

PlaneId Builder::crop(PlaneId plane, const Rect& rect) {
  const PlaneInfo info = program_.planes[plane];
  if (info.constant) {
    program_.planes.push_back({info.type, {rect.width, rect.height}, info.constant});
    return static_cast<PlaneId>(program_.planes.size()) - 1;
  }
  View seen = info.view.value_or(View{plane});
  seen.x += seen.spreads_x ? 0 : rect.x;
  seen.y += seen.spreads_y ? 0 : rect.y;
  return view(seen, {rect.width, rect.height});
}

PlaneId Builder::enlarge(PlaneId plane, Size size) {
  const Size own = extent_of(plane);
  View seen = program_.planes[plane].view.value_or(View{plane});
  seen.shift_x = own.width < size.width ? 1 : 0;
  seen.shift_y = own.height < size.height ? 1 : 0;
  seen.x <<= seen.shift_x;
  seen.y <<= seen.shift_y;
  return view(seen, size);
}

PlaneId Builder::spread(PlaneId plane, Size size) {
  const PlaneInfo info = program_.planes[plane];
  if (info.size == size) return plane;
  if (info.constant) return crop(plane, {0, 0, size.width, size.height});
  View seen = info.view.value_or(View{plane});
  seen.spreads_x = info.size.width < size.width;
  seen.spreads_y = info.size.height < size.height;
  return view(seen, size);
}

PlaneId Builder::neighbours(PlaneId plane, const View::Neighbour& neighbour, float fill) {
  if (neighbour.x == 0 && neighbour.y == 0) return plane;
  if (constant_of(plane)) {
    if (neighbour.border != Border::constant) return plane;
    plane = map(ops::Cast{}, {plane}, type_of(plane));
  }
  View seen = program_.planes[plane].view.value_or(View{plane});
  seen.neighbour = neighbour;
  seen.fill = fill;
  return view(seen, extent_of(plane));
}

PlaneId Builder::positions(Size size, bool rows) {
  program_.planes.push_back({SampleType::f32, {1, 1}, 0});
  const Size line = rows ? Size{1, size.height} : Size{size.width, 1};
  const Gather gather{ops::Position{}, Border::replicate, {0}};
  return spread(node(gather, {static_cast<PlaneId>(program_.planes.size()) - 1}, 1, SampleType::f32, line)[0], size);
}

PlaneId Builder::readable(PlaneId plane) {
  const std::optional<View> seen = program_.planes[plane].view;
  return !seen || seen->is_crop() ? plane : map(ops::Cast{}, {plane}, type_of(plane));
}

int Builder::depth_of(const Node& node) const {
  int depth = program_.reads_neighbours(node) ? deepest_crop : 0;
  for (const PlaneId plane : node.inputs) depth = std::max(depth, maker_of(program_.stored(plane)).depth);
  return depth + 1;
}

// If all the planes are the same crop of planes of one size, puts those in their place and returns the crop.
std::optional<Rect> Builder::uncrop(std::vector<PlaneId>& planes) {
  const auto varies = [&](PlaneId plane) { return !program_.planes[plane].constant; };
  const auto found = std::ranges::find_if(planes, varies);
  if (found == planes.end()) return std::nullopt;
  const PlaneInfo first = program_.planes[*found];
  if (!first.view || !first.view->is_crop()) return std::nullopt;
  const View seen = *first.view;
  const auto alike = [&](PlaneId plane) {
    const std::optional<View>& other = program_.planes[plane].view;
    return !varies(plane) || (other && other->is_like(seen) && extent_of(other->of) == extent_of(seen.of));
  };
  if (!std::ranges::all_of(planes, alike)) return std::nullopt;
  for (PlaneId& plane : planes) {
    const std::optional<float> value = program_.planes[plane].constant;
    plane = value ? constant(*value, type_of(plane), seen.of) : program_.stored(plane);
  }
  return Rect{seen.x, seen.y, first.size.width, first.size.height};
}

// For a crop of a point operation's result, that operation on crops of its inputs. Where crops part and meet again,
// every path between them would get its own copies, so beyond a few the result is stored and the crop stays a view.
PlaneId Builder::crop_first(PlaneId plane) {
  const PlaneInfo info = program_.planes[plane];
  if (!info.view || !info.view->is_crop()) return plane;
  const Maker maker = maker_of(info.view->of);
  if (maker.node < 0 || maker.depth > deepest_crop) return plane;
  if (!cropped_first_.contains(plane)) {
    constexpr int most_copies = 2;
    if (++copies_[maker.node] > most_copies) return plane;
    const Rect rect{info.view->x, info.view->y, info.size.width, info.size.height};
    Node copy = program_.nodes[maker.node];
    for (PlaneId& input : copy.inputs) input = crop_first(crop(input, rect));
    const std::vector<PlaneId> whole = copy.outputs;
    const std::vector<PlaneId> made = append(std::move(copy), static_cast<int>(whole.size()), {info.type, info.size});
    for (std::size_t i = 0; i < whole.size(); ++i) {
      cropped_first_[crop(whole[i], rect)] = made[i];
      makers_[made[i]] = {};
    }
  }
  return cropped_first_.at(plane);
}

}  // namespace pixlane::core

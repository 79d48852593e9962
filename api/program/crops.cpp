// Crops cost no operation: they become views, and change places with the point operations beside them.
//
// A crop moves after the point operations that follow it, so that they can join the node before it; regions then see
// to it that only what is kept is computed. Where something else reads the crop, it moves back before all of them,
// so that they can join that node instead.
#include <algorithm>

#include "api/program/builder.hpp"

namespace pixlane::core {

PlaneId Builder::view(const View& seen, Size size) {
  if (!seen.enlarges() && size == extent_of(seen.of)) return seen.of;
  const auto [entry, fresh] =
      views_.try_emplace({seen.of, seen.x, seen.y, seen.shift_x, seen.shift_y, size.width, size.height},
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
  seen.x += rect.x;
  seen.y += rect.y;
  return view(seen, {rect.width, rect.height});
}

PlaneId Builder::enlarge(PlaneId plane, Size size) {
  const Size own = extent_of(plane);
  return view({.of = plane, .shift_x = own.width < size.width ? 1 : 0, .shift_y = own.height < size.height ? 1 : 0},
              size);
}

// If all the planes are the same crop of planes of one size, puts those in their place and returns the crop.
std::optional<Rect> Builder::uncrop(std::vector<PlaneId>& planes) {
  const auto varies = [&](PlaneId plane) { return !program_.planes[plane].constant; };
  const auto found = std::ranges::find_if(planes, varies);
  if (found == planes.end()) return std::nullopt;
  const PlaneInfo first = program_.planes[*found];
  if (!first.view || first.view->enlarges()) return std::nullopt;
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
  if (!info.view || info.view->enlarges() || point_maker(info.view->of) < 0) return plane;
  if (!cropped_first_.contains(plane)) {
    constexpr int most_copies = 2;
    if (++copies_[point_maker(info.view->of)] > most_copies) return plane;
    const Rect rect{info.view->x, info.view->y, info.size.width, info.size.height};
    Node copy = program_.nodes[point_maker(info.view->of)];
    for (PlaneId& input : copy.inputs) input = crop_first(crop(input, rect));
    const std::vector<PlaneId> whole = copy.outputs;
    const std::vector<PlaneId> made = append(std::move(copy), static_cast<int>(whole.size()), {info.type, info.size});
    for (std::size_t i = 0; i < whole.size(); ++i) {
      cropped_first_[crop(whole[i], rect)] = made[i];
      point_makers_[made[i]] = -1;
    }
  }
  return cropped_first_.at(plane);
}

}  // namespace pixlane::core

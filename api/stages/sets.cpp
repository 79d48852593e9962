// The stages on the connected sets of a mask: `label`, `remove_small`, `fill_holes` and `clear_border`.
#include "api/stages/objects.hpp"

namespace pixlane {
namespace core {
namespace {

using Kept = ops::Sets::Result;

template <Kept Wanted>
Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  // A hole is cut off by pixels that meet only at their corners.
  ops::Sets sets{{}, Wanted, Wanted != Kept::filled && is_diagonal(arguments)};
  if (Wanted == Kept::large) sets.least_weight = arguments.integer("area");
  builder.note_own_scale();
  return from_whole_image(arguments, sets, {Operand(arguments, input, builder).mask()},
                          sized_like(input, Wanted == Kept::labels ? gray32s : gray8), builder);
}

template <Kept Wanted>
Stage stage_for(StageInfo info) {
  info.kind = StageKind::objects;
  return {std::move(info), lower<Wanted>, GridEffect::none, Wanted == Kept::filled ? nullptr : check_connectivity,
          Stage::Reads::labels};
}

}  // namespace

Stage label_stage() {
  return stage_for<Kept::labels>({.name = "label",
                                  .help = "Numbers the connected sets of a mask from 1, in the order of their first "
                                          "pixels, as i32. It equals SciPy's.",
                                  .parameters = {connectivity_parameter(8)},
                                  .examples = {"gray | threshold(55%) | label", "threshold(40%) | label(4)", "label"}});
}

Stage remove_small_stage() {
  return stage_for<Kept::large>({.name = "remove_small",
                                 .help = "A mask without its small connected sets.",
                                 .parameters = {{.name = "area",
                                                 .kind = ParameterKind::integer,
                                                 .help = "the fewest pixels that a set may have and stay",
                                                 .required = true,
                                                 .minimum = 0,
                                                 .maximum = std::numeric_limits<int>::max()},
                                                named(connectivity_parameter(8))},
                                 .examples = {"gray | threshold(60%) | remove_small(20)",
                                              "threshold(45%) | remove_small(3, connectivity=4) | color(rgb)"}});
}

Stage fill_holes_stage() {
  return stage_for<Kept::filled>(
      {.name = "fill_holes",
       .help = "A mask with the background set wherever that has no way to the image's edge, from side to side of its "
               "pixels. It equals SciPy's binary_fill_holes.",
       .examples = {"gray | threshold(55%) | fill_holes", "fill_holes"}});
}

Stage clear_border_stage() {
  return stage_for<Kept::inner>(
      {.name = "clear_border",
       .help = "A mask without the connected sets that touch the image's edge, as in scikit-image.",
       .parameters = {named(connectivity_parameter(8))},
       .examples = {"gray | threshold(60%) | clear_border", "threshold(45%) | clear_border(connectivity=4)"}});
}

}  // namespace core

Pipeline label(const ConnectivityOptions& options) { return stage("label", {{"connectivity", options.connectivity}}); }

Pipeline remove_small(const Value& area, const ConnectivityOptions& options) {
  return stage("remove_small", {{"area", area}, {"connectivity", options.connectivity}});
}

Pipeline fill_holes() { return stage("fill_holes"); }

Pipeline clear_border(const ConnectivityOptions& options) {
  return stage("clear_border", {{"connectivity", options.connectivity}});
}

}  // namespace pixlane

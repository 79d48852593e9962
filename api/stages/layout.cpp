// The stage `layout`.
#include "api/stages/channels.hpp"

namespace pixlane {
namespace core {
namespace {

Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  Planes output = input;
  output.spec.format.layout = arguments.choice<Layout>("to");
  builder.note_layout(output.spec.format.layout);
  return output;
}

}  // namespace

Stage layout_stage() {
  return {{.name = "layout",
           .help = "Stores the channels pixel by pixel, or plane by plane.",
           .parameters = {{.name = "to",
                           .kind = ParameterKind::word,
                           .help = "the result's layout",
                           .required = true,
                           .words = {"interleaved", "planar"}}},
           .examples = {"layout(planar)", "layout(interleaved)"}},
          lower,
          GridEffect::none,
          nullptr,
          Stage::Reads::any_type};
}

}  // namespace core

Pipeline layout(Layout to) { return stage("layout", {{"to", to == Layout::planar ? "planar" : "interleaved"}}); }

}  // namespace pixlane

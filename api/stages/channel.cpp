// The stage `channel`.
#include <fmt/core.h>

#include "api/stages/channels.hpp"

namespace pixlane {
namespace core {
namespace {

Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& /*builder*/) {
  const int index = arguments.integer("index");
  const Format format = input.spec.format;
  if (index >= format.channels()) {
    arguments.fail("index", fmt::format("{} has {} channel(s), counted from 0", format.name(), format.channels()));
  }
  return with_planes(input, ColorModel::gray, {input.ids[index]});
}

}  // namespace

Stage channel_stage() {
  return {{.name = "channel",
           .help = "One channel, as a gray image.",
           .parameters = {{.name = "index",
                           .kind = ParameterKind::integer,
                           .help = "counted from 0, in the order stored",
                           .required = true,
                           .minimum = 0,
                           .maximum = max_channels - 1}},
           .examples = {"channel(0)", "channel(2)"}},
          lower,
          GridEffect::none,
          nullptr,
          Stage::Reads::labels};
}

}  // namespace core

Pipeline channel(int index) { return stage("channel", {{"index", index}}); }

}  // namespace pixlane

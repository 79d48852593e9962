// What a program asks of any processor.
#include "engine/cost/work.hpp"

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "api/planner/regions.hpp"

namespace pixlane::engine {
namespace {

template <class T, class... Choices>
constexpr bool is_one_of = (std::is_same_v<T, Choices> || ...);

double area_of(core::Size size) { return static_cast<double>(size.width) * size.height; }

// Adds one node to its pass. It has a case for each kind of node, so a new kind does not compile without a price.
class Tally {
 public:
  Tally(const core::Program& program, const core::Group& group, const core::Node& node, Pass& pass, Work& work)
      : group_(group),
        pass_(pass),
        work_(work),
        from_(program.planes[node.inputs[0]]),
        to_(program.planes[node.outputs[0]]),
        planes_(static_cast<double>(node.outputs.size())),
        samples_(planes_ * area_of(to_.size)),
        bytes_(samples_ * std::max(size_of(from_.type), size_of(to_.type))),
        follows_point_(&node != group.nodes.data() && (&node - 1)->point() != nullptr) {
    pass_[Effort::row] += planes_ * to_.size.height;
  }

  void operator()(const core::Point& point) {
    std::visit([&]<class Operation>(const Operation&) { add_point<Operation>(); }, point.operation);
    if (!follows_point_) ++work_.prebuilt_launches;
  }

  void operator()(const core::Stencil& stencil) {
    const auto [width, height] = stencil.window;
    const auto* dense = std::get_if<core::Dense>(&stencil.filter);
    const auto* extremum = std::get_if<core::Extremum>(&stencil.filter);
    const bool shaped = extremum != nullptr && extremum->shape != Shape::rect;
    const bool large = std::max(width, height) > (dense != nullptr || shaped ? 11 : 33);
    const double steps = std::log2(std::clamp(area_of(stencil.window), 2.0, 1024.0));
    if (dense != nullptr || std::holds_alternative<core::Separable>(stencil.filter)) {
      const double taps = dense != nullptr ? area_of(stencil.window) - std::ranges::count(dense->weights, 0.0F)
                                           : static_cast<double>(width) + height;
      pass_[Effort::weighted] += samples_;
      pass_[large ? Effort::large_tap : dense != nullptr ? Effort::dense_tap : Effort::tap] += samples_ * taps;
    } else if (std::holds_alternative<core::Median>(stencil.filter)) {
      const bool network = std::max(width, height) <= (from_.type == SampleType::u8 ? 9 : 13);
      pass_[network ? Effort::network_median : Effort::sliding_median] +=
          bytes_ * (network ? area_of(stencil.window) * steps / 4 : std::sqrt(width));
    } else if (shaped) {
      pass_[Effort::shaped_tap] += bytes_ * height;
    } else {
      pass_[extremum != nullptr ? Effort::extremum : Effort::box] += (extremum != nullptr ? bytes_ : samples_) * steps;
    }
    pass_[Effort::row] += 3 * planes_ * to_.size.height;
    ++pass_[Effort::window];
    if (large) pass_[Effort::large_window] += samples_;
    if (!large && group_.nodes.size() > 1) pass_[Effort::chained] += samples_;
    // A compiled kernel holds about six small windows.
    work_.compiled_launches += large ? 2 : 1.0 / 6;
    work_.prebuilt_launches += 2;
  }

  void operator()(const ops::Tile& tile) {
    const Effort rank = from_.type == SampleType::u8 ? Effort::ranked : Effort::wide_ranked;
    pass_[tile.statistic == ops::Statistic::rank ? rank : Effort::tile_sample] += planes_ * area_of(from_.size);
    pass_[Effort::tile] += samples_;
    add_kernels(1);
  }

  void operator()(const core::Resample& resample) {
    const double across = planes_ * to_.size.width * from_.size.height;
    pass_[Effort::resampled] += across + samples_;
    pass_[Effort::resample_tap] += across * resample.across.most_taps() + samples_ * resample.down.most_taps();
    add_kernels(2);
  }

  void operator()(const core::Gather& gather) {
    std::visit([&](const auto& rule) { add_gather(rule); }, gather.rule);
    add_kernels(1);
  }

  void operator()(const ops::Count& /*count*/) { add_reduction(); }
  void operator()(const ops::Moments& /*moments*/) { add_reduction(); }
  void operator()(const ops::Derive& /*derive*/) { add_kernels(1); }

  void operator()(const core::Hysteresis& /*hysteresis*/) {
    pass_[Effort::linked] += samples_;
    add_kernels(4);
  }

 private:
  void add_kernels(int launches) {
    pass_[Effort::window] += launches;
    work_.prebuilt_launches += launches;
  }

  void add_reduction() {
    pass_[Effort::counted] += planes_ * area_of(from_.size);
    add_kernels(1);
  }

  void add_gather(const ops::Move& move) { pass_[Effort::moved] += bytes_ * (move.transposed || move.scaled ? 2 : 1); }
  void add_gather(const ops::Warp& warp) {
    using Filter = ops::Warp::Filter;
    pass_[Effort::warped] += samples_ * (warp.filter == Filter::nearest ? 1 : warp.filter == Filter::cubic ? 6 : 2);
  }
  void add_gather(const ops::Bilateral& bilateral) {
    pass_[Effort::bilateral_tap] += samples_ * (2.0 * bilateral.radius_x + 1) * (2.0 * bilateral.radius_y + 1);
  }
  void add_gather(const ops::Demosaic& /*demosaic*/) { pass_[Effort::neighbourhood] += area_of(to_.size); }
  void add_gather(const ops::Ridges& /*ridges*/) { pass_[Effort::neighbourhood] += samples_; }
  void add_gather(const ops::TableLookup& lookup) {
    // Between tiles, it mixes four tables.
    pass_[Effort::looked_up] += samples_ * (lookup.across.tiles * lookup.down.tiles > 1 ? 6 : 1);
  }

  template <class Operation>
  void add_point() {
    using namespace ops;  // NOLINT(google-build-using-namespace)
    if constexpr (is_one_of<Operation, Cast, Add, Subtract, AbsoluteDifference, Minimum, Maximum, Greater, ToHalf,
                            FromHalf>) {
      pass_[Effort::plain] += bytes_;
    } else if constexpr (is_one_of<Operation, Lookup>) {
      pass_[from_.type == SampleType::u8 ? Effort::lookup : Effort::wide_lookup] += samples_;
    } else if constexpr (is_one_of<Operation, Luma, ColorMatrix>) {
      pass_[is_one_of<Operation, Luma> ? Effort::luma : Effort::matrix] += area_of(to_.size);
    } else if constexpr (is_one_of<Operation, RgbToHsv, HsvToRgb>) {
      pass_[Effort::hue] += area_of(to_.size);
    } else if constexpr (is_one_of<Operation, Power>) {
      pass_[Effort::curve] += samples_;
    } else {
      pass_[Effort::arithmetic] += samples_ * (is_one_of<Operation, Divide, Magnitude> ? 2 : 1);
    }
  }

  const core::Group& group_;
  Pass& pass_;
  Work& work_;
  const core::PlaneInfo& from_;
  const core::PlaneInfo& to_;
  double planes_;
  double samples_;
  double bytes_;
  bool follows_point_;
};

std::size_t bytes_of(const core::Schedule& schedule, const core::Port& port) {
  const core::Size size = schedule.program->planes[port.any_plane()].size;
  return static_cast<std::size_t>(size.width) * size.height * port.pixel_bytes();
}

// `stored` is less than the group's planes where a later stage crops them.
Pass pass_of(const core::Schedule& schedule, const core::Group& group, const Rect& stored, Work& work) {
  Pass pass{.pixels = area_of(group.size)};
  for (const std::vector<core::Port>* ports : {&group.loads, &group.stores}) {
    for (const core::Port& port : *ports) {
      const auto bytes = static_cast<double>(bytes_of(schedule, port));
      const bool luma = ports == &group.loads && !group.nodes.empty() && core::is_byte_luma(group.nodes[0], port);
      pass.bytes += bytes;
      pass.halo = std::max(pass.halo, 2.0 * port.reach.y / group.size.height);
      if (port.channels > 1 && !luma) pass[Effort::interleave] += bytes;
    }
  }
  for (const core::Node& node : group.nodes)
    std::visit(Tally(*schedule.program, group, node, pass, work), node.operation);
  ++work.compiled_launches;
  const core::Size whole = schedule.program->planes[group.stores[0].any_plane()].size;
  const double share = std::min(area_of({stored.width, stored.height}) / area_of(whole), 1.0);
  const double windows = pass[Effort::window];
  for (double& amount : pass.amounts) amount *= share;
  pass[Effort::window] = windows;
  pass.pixels *= share;
  pass.bytes *= share;
  return pass;
}

double bytes_read(const core::Program& program, core::Regions& regions, const Rect& output) {
  regions.update(output);
  double bytes = 0;
  for (std::size_t i = 0; i < program.inputs.size(); ++i) {
    const Rect& part = regions.input(i);
    bytes += static_cast<double>(ImageSpec{part.width, part.height, program.inputs[i].spec.format}.bytes());
  }
  return bytes;
}

}  // namespace

std::size_t bytes_of(const core::Schedule& schedule, const std::vector<core::Port>& ports) {
  std::size_t bytes = 0;
  for (const core::Port& port : ports) bytes += bytes_of(schedule, port);
  return bytes;
}

Work::Work(const core::Schedule& schedule) {
  const core::Program& program = *schedule.program;
  const auto [width, height, format] = program.output.spec;
  core::Regions regions(schedule);
  input_bytes = bytes_read(program, regions, {0, 0, width, height});
  output_bytes = static_cast<double>(program.output.spec.bytes());
  for (int i = 0; i < schedule.buffers; ++i) working_bytes += static_cast<double>(regions.buffer_bytes(i));
  for (const core::Group& group : schedule.groups)
    passes.push_back(pass_of(schedule, group, regions.group(passes.size()), *this));
  prebuilt_launches = std::max(prebuilt_launches, 1.0);
  // Only the first band shows a border that wraps.
  for (int rows = height / 2; rows >= 1; rows /= 2) {
    const double band = std::max(bytes_read(program, regions, {0, 0, width, rows}),
                                 bytes_read(program, regions, {0, (height - rows) / 2, width, rows}));
    if (band * height / rows > 1.125 * input_bytes) break;
    most_bands = height / rows;  // NOLINT(bugprone-integer-division)
  }
}

}  // namespace pixlane::engine

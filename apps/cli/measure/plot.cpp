// Draws a sweep's times against its sizes, as SVG.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "apps/cli/measure/markup.hpp"
#include "apps/cli/measure/sweep.hpp"

namespace pixlane::cli {
namespace {

constexpr double width = 820;
constexpr double height = 470;
constexpr double left = 72;
constexpr double right = width - 36;
constexpr double top = 76;
constexpr double bottom = height - 56;

// Maps the logarithms from `low` to `high` onto the drawing.
struct Axis {
  double low;
  double high;
  double from;
  double to;

  [[nodiscard]] double at(double value) const {
    return std::lerp(from, to, high == low ? 0.5 : (std::log10(value) - low) / (high - low));
  }
};

class Plot {
 public:
  explicit Plot(const Sweep& sweep)
      : sweep_(sweep),
        x_{std::log10(sweep.rows.front().pixels()), std::log10(sweep.rows.back().pixels()), left + 16, right - 16},
        y_{std::numeric_limits<double>::max(), std::numeric_limits<double>::lowest(), bottom, top} {
    for (const SweepRow& row : sweep.rows) {
      for (const Spread& spread : row.times) {
        y_.low = std::min(y_.low, std::floor(std::log10(std::min(spread.low.total_ms, spread.median.total_ms))));
        y_.high = std::max(y_.high, std::ceil(std::log10(std::max(spread.high.total_ms, spread.median.total_ms))));
      }
    }
  }

  std::string draw() {
    svg_ = fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} {1}" role="img" font-size="13" fill="#333b45" )"
        R"(font-family="system-ui, sans-serif"><title>Time against image size</title>)"
        R"(<rect width="{0}" height="{1}" fill="#fff"/>)"
        "\n",
        width, height);
    const std::size_t longest_title = 84 - std::min<std::size_t>(sweep_.subject().size(), 60);
    std::string title = sweep_.pipeline.substr(0, sweep_.pipeline.find('\n')).substr(0, longest_title);
    if (title.size() < sweep_.pipeline.size()) title += " ...";
    label(left, 26, R"(font-size="16" font-weight="600")", fmt::format("{} on {}", title, sweep_.subject()));
    draw_axes();
    for (std::size_t way = 0; way < sweep_.ways().size(); ++way) draw_way(way);
    for (const Verdict& verdict : verdicts_of(sweep_)) {
      if (verdict.first_win) mark(verdict);
    }
    return svg_ + "</svg>\n";
  }

 private:
  void label(double x, double y, std::string_view attributes, std::string_view text) {
    svg_ += fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" {}>{}</text>\n", x, y, attributes, escaped(text));
  }

  void line(double x1, double y1, double x2, double y2, std::string_view attributes) {
    svg_ += fmt::format("<path d=\"M{:.1f} {:.1f}L{:.1f} {:.1f}\" {}/>\n", x1, y1, x2, y2, attributes);
  }

  void draw_axes() {
    constexpr std::string_view grid = R"(stroke="#e3e6ea")";
    for (auto power = static_cast<int>(y_.low); power <= static_cast<int>(y_.high); ++power) {
      const double y = y_.at(std::pow(10.0, power));
      const int unit = power < 0 ? -3 : power < 3 ? 0 : 3;
      line(left, y, right, y, grid);
      label(left - 8, y + 4, R"(text-anchor="end")",
            fmt::format("{:g} {}", std::pow(10.0, power - unit),
                        unit < 0    ? "µs"
                        : unit == 0 ? "ms"
                                    : "s"));
    }
    constexpr double label_room = 74;
    double last_label = -label_room;
    for (const SweepRow& row : sweep_.rows) {
      const double x = x_.at(row.pixels());
      line(x, top, x, bottom, grid);
      if (x - last_label < label_room) continue;
      label(last_label = x, bottom + 20, R"(text-anchor="middle")",
            row.width == row.height ? fmt::format("{}²", row.width) : row.size());
    }
    label((left + right) / 2, height - 12, R"(text-anchor="middle" fill="#68727d")",
          sweep_.is_predicted ? "image size; the times are predicted, not measured"
                              : "image size; the lines are medians, and the shading holds eight runs in ten");
  }

  void draw_way(std::size_t way) {
    const auto point = [&](const SweepRow& row, const Timings& time) {
      return fmt::format("{:.1f},{:.1f} ", x_.at(row.pixels()), y_.at(time.total_ms));
    };
    const std::string_view color = way_colors[way];
    std::string medians;
    std::string shade;
    std::string dots;
    for (const SweepRow& row : sweep_.rows) {
      const Spread& spread = row.times[way];
      medians += point(row, spread.median);
      shade = fmt::format("{}{}{}", point(row, spread.low), shade, point(row, spread.high));
      dots += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3.5"><title>{}, {}: {:.4g} ms</title></circle>)",
                          x_.at(row.pixels()), y_.at(row.total_ms(way)), sweep_.ways()[way].name, row.size(),
                          row.total_ms(way));
    }
    svg_ += fmt::format(R"(<g fill="{0}"><polygon points="{1}" opacity="0.16"/>)"
                        R"(<polyline points="{2}" fill="none" stroke="{0}" stroke-width="2"/>{3}</g>)"
                        "\n",
                        color, shade, medians, dots);
    const double x = left + (way == 0 ? 0 : 150.0 * static_cast<double>(way) - 65);
    line(x, 51, x + 22, 51, fmt::format(R"(stroke="{}" stroke-width="3")", color));
    label(x + 28, 55, "", sweep_.ways()[way].name);
  }

  void mark(const Verdict& verdict) {
    const SweepRow& lost = sweep_.rows[std::max<std::size_t>(*verdict.first_win, 1) - 1];
    const SweepRow& won = sweep_.rows[*verdict.first_win];
    const double x = x_.at(verdict.crossing_pixels);
    const double span = x_.at(won.pixels()) - x_.at(lost.pixels());
    const double y =
        std::lerp(y_.at(lost.total_ms(0)), y_.at(won.total_ms(0)), span > 0 ? (x - x_.at(lost.pixels())) / span : 0);
    const std::string_view color = way_colors[verdict.way];
    // Each label has a line of its own, at the edge of the plot that is farther from the crossing.
    const double rise = 18.0 * static_cast<double>(verdict.way);
    const double label_y = y > (top + bottom) / 2 ? top + rise : bottom + 8 - rise;
    const bool leftward = x > (left + right) / 2;
    line(x, y, x, label_y - 4, fmt::format(R"(stroke="{}" stroke-dasharray="4 3")", color));
    svg_ += fmt::format(
        "<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"7\" fill=\"none\" stroke=\"{}\" stroke-width=\"2\"/>\n", x, y, color);
    label(x + (leftward ? -6 : 6), label_y,
          fmt::format(R"(fill="{}" text-anchor="{}" stroke="#fff" stroke-width="4" paint-order="stroke")", color,
                      leftward ? "end" : "start"),
          fmt::format(
              "{}: wins {}", sweep_.data_of(verdict.way),
              &lost == &won ? "at every size" : fmt::format("from about {:.0f}²", std::sqrt(verdict.crossing_pixels))));
  }

  const Sweep& sweep_;
  Axis x_;
  Axis y_;
  std::string svg_;
};

}  // namespace

std::string plot_of(const Sweep& sweep) { return Plot(sweep).draw(); }

}  // namespace pixlane::cli

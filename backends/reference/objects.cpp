// Sets, distances, watersheds and tables of objects, each by its plainest method.
#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

#include "api/objects/flood.hpp"
#include "api/objects/measures.hpp"
#include "api/program/negative_labels.hpp"
#include "backends/reference/operations.hpp"

namespace pixlane::reference {
namespace {

float as_bits(int label) { return ops::float_from(label); }

template <class Visit>
void each_neighbour(core::Size size, int pixel, bool diagonal, const Visit& visit) {
  for (int i = 0; i < 9; ++i) {
    const int x = pixel % size.width + i % 3 - 1;
    const int y = pixel / size.width + i / 3 - 1;
    if (i != 4 && (diagonal || i % 2 == 1) && x >= 0 && y >= 0 && x < size.width && y < size.height)
      visit(y * size.width + x);
  }
}

// The inside pixels of a watershed, in the order that api/objects/flood.hpp defines.
std::vector<int> flooding_order(const Samples& heights, const std::vector<int>& labels, const std::vector<bool>& inside,
                                bool diagonal) {
  const auto level = [&](int pixel) { return objects::level_of(heights.values[pixel]); };
  const ops::u32 most = objects::most_steps(heights.size);
  std::vector<ops::u32> steps(labels.size(), most);
  std::vector<int> order;
  std::vector<int> reached;
  for (int pixel = 0; pixel < std::ssize(labels); ++pixel) {
    if (!inside[pixel]) continue;
    order.push_back(pixel);
    bool starts = labels[pixel] > 0;
    each_neighbour(heights.size, pixel, diagonal,
                   [&](int other) { starts |= inside[other] && level(other) < level(pixel); });
    if (starts) steps[pixel] = 0, reached.push_back(pixel);
  }
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const int pixel = reached[next];
    each_neighbour(heights.size, pixel, diagonal, [&](int other) {
      if (!inside[other] || level(other) != level(pixel) || steps[other] <= steps[pixel] + 1) return;
      steps[other] = steps[pixel] + 1;
      reached.push_back(other);
    });
  }
  std::ranges::sort(order, {}, [&](int pixel) { return std::tuple(level(pixel), steps[pixel], pixel); });
  return order;
}

struct Object {
  std::array<objects::Wide, objects::moment_count> sums{};
  std::array<ops::u32, objects::bound_count> bounds{};
  std::array<objects::Intensities, max_channels> channels{};

  void add(ops::u32 x, ops::u32 y) {
    const std::array<ops::u64, objects::moment_count> powers{1, x, y, 1ULL * x * x, 1ULL * x * y, 1ULL * y * y};
    std::ranges::transform(sums, powers, sums.begin(), std::plus());
    std::ranges::transform(bounds, std::array{~x, ~y, x, y}, bounds.begin(), std::ranges::max);
  }
};

}  // namespace

void run_sets(const ops::Sets& sets, const Samples& mask, Samples& output) {
  using enum ops::Sets::Result;
  const auto [width, height] = mask.size;
  std::vector<bool> waits(mask.values.size());
  for (std::size_t i = 0; i < waits.size(); ++i) waits[i] = (mask.values[i] != 0) != (sets.result == filled);
  std::ranges::fill(output.values, sets.result == filled ? 255 : 0);
  std::vector<int> members;
  const auto take = [&](int pixel) {
    if (waits[pixel]) members.push_back(pixel);
    waits[pixel] = false;
  };
  const auto is_on_edge = [&](int pixel) {
    return pixel < width || pixel / width == height - 1 || pixel % width == 0 || pixel % width == width - 1;
  };
  for (int first = 0, count = 0; first < std::ssize(waits); ++first) {
    if (!waits[first]) continue;
    throw_if_stopped();
    members.clear();
    take(first);
    for (std::size_t next = 0; next < members.size(); ++next)
      each_neighbour(mask.size, members[next], sets.diagonal, take);
    const bool stays =
        sets.result == large ? members.size() >= sets.least_weight : std::ranges::none_of(members, is_on_edge);
    const float value = sets.result == labels ? as_bits(++count) : stays ? 255 : 0;
    for (const int pixel : members) output.values[pixel] = value;
  }
}

// Down each column, and then outward along the row until no nearer 0 can come.
void run_distance(const Samples& mask, Samples& output) {
  const auto [width, height] = mask.size;
  std::vector<int> down(mask.values.size());
  for (std::size_t i = 0; i < down.size(); ++i) {
    const bool is_top = std::cmp_less(i, width);
    down[i] = mask.values[i] == 0 ? 0 : is_top ? ops::Distance::none : down[i - width] + 1;
  }
  for (std::size_t i = down.size() - width; i-- > 0;) down[i] = std::min(down[i], down[i + width] + 1);
  const bool has_zero = std::ranges::count(down, 0) > 0;
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      throw_if_stopped();
      ops::u64 best = std::numeric_limits<ops::u64>::max();
      for (ops::i64 step = 0; has_zero && step < width && std::cmp_less(step * step, best); ++step) {
        for (const ops::i64 column : {x - step, x + step}) {
          const ops::i64 along = column >= 0 && column < width ? down[mask.index(0, y) + column] : ops::Distance::none;
          if (along < ops::Distance::none) best = std::min<ops::u64>(best, step * step + along * along);
        }
      }
      output.at(x, y) = has_zero ? ops::Distance::root_of(best) : ops::infinity();
    }
  }
}

// Kruskal's method: each edge in turn joins two trees, unless both have a label.
void run_watershed(const ops::Watershed& watershed, std::span<const Samples* const> inputs, Samples& output) {
  const std::size_t count = output.values.size();
  std::vector<int> labels(count);
  std::vector<bool> inside(count);
  for (std::size_t i = 0; i < count; ++i) {
    inside[i] = inputs.size() < 3 || inputs[2]->values[i] != 0;
    labels[i] = inside[i] ? ops::integer_in(inputs[1]->values[i]) : 0;
  }
  const std::vector<int> order = flooding_order(*inputs[0], labels, inside, watershed.diagonal);
  std::vector<int> parents(count);
  std::iota(parents.begin(), parents.end(), 0);
  const auto root = [&](int pixel) {
    while (parents[pixel] != pixel) pixel = parents[pixel] = parents[parents[pixel]];
    return pixel;
  };
  std::vector<int> turns(count, -1);
  std::vector<int> earlier;
  for (int turn = 0; turn < std::ssize(order); ++turn) {
    throw_if_stopped();
    earlier.clear();
    each_neighbour(output.size, order[turn], watershed.diagonal, [&](int other) {
      if (turns[other] >= 0) earlier.push_back(turns[other]);
    });
    turns[order[turn]] = turn;
    std::ranges::sort(earlier);
    for (const int other : earlier) {
      const int a = root(order[turn]);
      const int b = root(order[other]);
      if (labels[a] == 0 || labels[b] == 0) labels[a] == 0 ? parents[a] = b : parents[b] = a;
    }
  }
  for (int pixel = 0; pixel < std::ssize(labels); ++pixel) output.values[pixel] = as_bits(labels[root(pixel)]);
}

void run_census(const ops::Census& census, std::span<const Samples* const> inputs, Samples& output) {
  const Samples& labels = *inputs[0];
  const int channels = static_cast<int>(inputs.size()) - 1;
  std::map<int, Object> found;
  for (const bool is_first : {true, false}) {
    for (std::size_t i = 0; i < labels.values.size(); ++i) {
      if (i % labels.size.width == 0) throw_if_stopped();
      if (ops::integer_in(labels.values[i]) == 0) continue;
      Object& object = found[ops::integer_in(labels.values[i])];
      if (is_first) object.add(i % labels.size.width, i / labels.size.width);
      for (int c = 0; c < channels; ++c) {
        objects::Intensities& own = object.channels[c];
        const double scale = is_first ? 0 : inputs[c + 1]->type == SampleType::f32 ? own.scale_for_floats() : 1;
        own.add(&inputs[c + 1]->values[i], 1, scale);
      }
    }
  }
  core::TableHead head{.objects = static_cast<ops::u32>(found.size()), .color_code = census.color_code};
  if (std::ssize(found) >= output.size.width) {
    head = {0, static_cast<ops::u32>(found.rbegin()->first), census.color_code};
    found.clear();
  }
  std::ranges::fill(output.reals, 0);
  for (int column = 0; column < output.size.height; ++column) output.reals[output.index(0, column)] = head.cell(column);
  int row = 0;
  for (const auto& [label, object] : found) {
    ++row;
    objects::describe_shape(label, object.sums.data(), object.bounds.data(),
                            [&](core::ObjectColumn column, double value) {
                              output.reals[output.index(row, static_cast<int>(column))] = value;
                            });
    for (int c = 0; c < channels; ++c) {
      object.channels[c].describe(static_cast<double>(object.sums[objects::area]),
                                  inputs[c + 1]->type == SampleType::f32,
                                  [&](core::IntensityColumn column, double value) {
                                    output.reals[output.index(row, core::column_of(column, c, channels))] = value;
                                  });
    }
  }
}

void run_label_check(const ops::LabelCheck& check, const Samples& labels, Samples& output) {
  for (const float bits : labels.values) {
    if (ops::integer_in(bits) < 0) core::refuse_negative_label(check.reader, ops::integer_in(bits));
  }
  output.values = labels.values;
}

}  // namespace pixlane::reference

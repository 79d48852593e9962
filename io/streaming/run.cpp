// Running a plan: pass after pass, band after band. One band is handed on while the next is decoded and computed.
#include <algorithm>
#include <array>
#include <future>

#include "io/streaming/stream.hpp"

namespace pixlane::streaming {
namespace {

class Run {
 public:
  Run(const StreamJob& job, const StreamPlan& plan, PageParts& parts, const StreamListener& listener)
      : job_(job),
        plan_(plan),
        parts_(parts),
        listener_(listener),
        bands_(std::max(parts.info().bands, 1)),
        steps_(static_cast<double>(plan.cuts.size()) * bands_ + (plan.spools ? 1 : 0)) {}

  void all() {
    for (int band = 0; band < bands_; ++band) {
      Passes passes(job_.engine, plan_.streamed, parts_.info().spec, options_for(job_, parts_));
      if (band == 0) prepare_input(passes.shrink());
      for (std::size_t pass = 0, result = 0; pass < passes.all().size(); ++pass, ++steps_done_) {
        if (passes.all()[pass].measures) {
          each_band(passes, pass, band, false, [&](const ImageView& rows, int /*top*/) { passes.measure(pass, rows); });
        } else if (plan_.rest) {
          run_rest(passes, pass, band);
        } else if (const std::size_t own = result++; listener_.wants(own)) {
          each_band(passes, pass, band, true,
                    [&](const ImageView& rows, int /*top*/) { listener_.take(own, band, rows); });
        }
      }
    }
  }

 private:
  void report(double share_of_step) const { listener_.progress((steps_done_ + share_of_step) / steps_); }

  void prepare_input(int shrink) {
    parts_.shrink_by(shrink);
    if (!plan_.spools) return;
    parts_.spool([&](double share) { report(share); });
    ++steps_done_;
  }

  // Calls `take(rows, top)` for each band of the pass's image, on another thread if it is to `overlap` with the next.
  template <class Take>
  void each_band(Passes& passes, std::size_t pass, int band, bool overlap, const Take& take) {
    const Cuts& cuts = plan_.cuts[pass];
    const ImageSpec& image = passes.all()[pass].spec;
    std::array<Image, 2> rooms;
    std::future<void> taking;  // After the rooms, so that it is waited for before they go.
    parts_.start(cuts.window_bytes, band);
    int top = 0;
    for (const int bottom : cuts.bottoms) {
      if (overlap) std::swap(rooms[0], rooms[1]);
      if (rooms[0].empty()) rooms[0] = Image({image.width, cuts.tallest, image.format});
      const ImageView rows = rooms[0].view().region({0, 0, image.width, bottom - top});
      cuts.each_region(top, bottom, image.width, [&](const Rect& region) {
        const Rect read = passes.input_region(pass, region);
        passes.compute(pass, read.empty() ? ImageView() : parts_.part(read), region,
                       rows.region({region.x, 0, region.width, region.height}), job_.options.timings);
      });
      if (taking.valid()) taking.get();
      // Damage after the last row that is read must show before the result is whole.
      if (bottom == image.height) parts_.finish();
      if (overlap && bottom < image.height) {
        taking = std::async(std::launch::async, [&take, rows, top, stop = StopScope::flag()] {
          const StopScope scope(stop);
          take(rows, top);
        });
      } else {
        take(rows, top);
      }
      top = bottom;
      report(1.0 * top / image.height);
    }
  }

  void run_rest(Passes& passes, std::size_t pass, int band) {
    const Image held(passes.all()[pass].spec);
    each_band(passes, pass, band, false, [&](const ImageView& rows, int top) {
      copy(rows, held.view().region({0, top, rows.width(), rows.height()}));
    });
    const Pipeline& rest = plan_.rest.value();
    const RunOptions options{.with = job_.options.with};
    const std::vector<std::string> names = rest.results();
    const Results results = names.empty() ? Results() : job_.engine.results(rest, held, options);
    if (names.empty() && listener_.wants(0)) listener_.take(0, band, job_.engine.run(rest, held, options));
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (listener_.wants(i)) listener_.take(i, band, results.at(names[i]));
    }
  }

  const StreamJob& job_;
  const StreamPlan& plan_;
  PageParts& parts_;
  const StreamListener& listener_;
  int bands_;
  double steps_;
  int steps_done_ = 0;
};

}  // namespace

void run_stream(const StreamJob& job, const StreamPlan& plan, PageParts& parts, const StreamListener& listener) {
  Run(job, plan, parts, listener).all();
}

}  // namespace pixlane::streaming

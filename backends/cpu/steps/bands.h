// How a convolution is cut into tasks. Each takes a band of rows of one image, and one run of the panels of weights.
#pragma once

#include <quantiler/ir/shape.h>

#include <algorithm>

namespace quantiler::cpu {

struct Band {
  int64_t image = 0;
  int64_t first_row = 0;
  int64_t rows = 0;
  int64_t first_panel = 0;
  int64_t end_panel = 0;
};

struct Bands {
  int64_t images = 1;
  int64_t height = 1;
  int64_t panels = 1;
  int threads = 1;

  int64_t count = 1;  ///< In one image.
  int64_t rows = 1;   ///< Of each but the last.
  int64_t panel_runs = 1;

  /// Gives the threads equal shares of about `wanted` bands: by the panels if that is allowed and each gets some, and
  /// otherwise by the rows, unless the images are enough.
  void share(int64_t wanted, bool may_share_panels) {
    if (may_share_panels && panels >= threads) {
      panel_runs = threads;
    } else if (images < 2 * int64_t{threads}) {
      wanted = round_up(wanted, threads);
    }
    set_rows(ceil_div(height, wanted));
  }

  void set_rows(int64_t most) {
    rows = std::min(height, most);
    count = ceil_div(height, rows);
  }

  int64_t tasks() const { return images * count * panel_runs; }

  /// Bands are numbered through all images.
  Band at(int64_t band, int64_t panel_run) const {
    const int64_t first_row = band % count * rows;
    return {.image = band / count,
            .first_row = first_row,
            .rows = std::min(rows, height - first_row),
            .first_panel = panels * panel_run / panel_runs,
            .end_panel = panels * (panel_run + 1) / panel_runs};
  }
};

}  // namespace quantiler::cpu

// The progress of a method that iterates within each frame, which is known only at the end.
#pragma once

#include "phase/mismatch.hpp"
#include "phase/progress.hpp"

namespace phasefast {

/// For each row, each iteration's loss, summed over the frames. Empty if there is no `progress`.
class Traces {
 public:
  Traces(const Progress& progress, Index rows, Index n_iter)
      : progress_(progress),
        n_iter_(progress ? n_iter : 0),
        rows_(rows, std::vector<Mismatch>(n_iter_)) {}

  std::span<Mismatch> operator[](Index row) noexcept { return rows_[row]; }

  void report() const {
    for (Index i = 0; i < n_iter_; ++i) {
      Mismatch sum;
      for (const auto& row : rows_) sum = sum + row[i];
      progress_(i, sum.spectral_convergence());
    }
  }

 private:
  const Progress& progress_;
  Index n_iter_;
  std::vector<std::vector<Mismatch>> rows_;
};

}  // namespace phasefast

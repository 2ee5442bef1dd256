// The arrays of one call to a separator. Each method is bound as a member of this class.
#pragma once

#include "bindings/guards.hpp"
#include "separation/separation.hpp"

namespace phasefast {

/// The views of one call, and the arrays that they look into.
template <class T>
class BoundSeparation {
  using C = std::complex<T>;

 public:
  BoundSeparation(const Framing<T>& framing, py::array mixture, std::vector<py::array> given,
                  bool residual, std::vector<py::array> outputs)
      : mixture_(std::move(mixture)),
        given_(std::move(given)),
        outputs_(std::move(outputs)),
        problem_{.framing = framing, .residual = residual} {
    require_inverse(framing);
    require(!given_.empty() && given_.size() + residual >= 2, "two sources or more");
    require(outputs_.size() == given_.size() + residual, "an output for each source");
    require(given_[0].ndim() == 3, "another number of axes");
    problem_.rows = given_[0].shape(0);
    problem_.frames = given_[0].shape(2);
    for (const py::array& source : given_) {
      if (is_complex(given_[0])) {
        problem_.estimates.push_back(spectrograms<const C>(source));
      } else {
        problem_.magnitudes.push_back(spectrograms<const T>(source));
      }
    }
    if (is_complex(mixture_)) {
      problem_.stft = spectrograms<const C>(mixture_);
      for (const py::array& out : outputs_) problem_.source_stfts.push_back(spectrograms<C>(out));
      return;
    }
    problem_.waveform = as_signals<const T>(mixture_);
    require_same_rows(problem_, *problem_.waveform);
    for (const py::array& out : outputs_) {
      require_same_shape(*problem_.waveform,
                         problem_.source_waveforms.emplace_back(as_signals<T>(out)));
    }
  }

  const Separation<T>& problem() const noexcept { return problem_; }

 private:
  template <class Element>
  Spectrograms<Element> spectrograms(const py::array& array) const {
    const auto view = as_spectrograms<Element>(array, problem_.framing.bins);
    require(view.rows == problem_.rows && view.frames == problem_.frames,
            "spectrograms of one shape");
    return view;
  }

  py::array mixture_;
  std::vector<py::array> given_, outputs_;
  Separation<T> problem_;
};

template <class T>
using SeparationClass = py::class_<BoundSeparation<T>>;

template <class T>
void bind_misi(SeparationClass<T>& separation);

template <class T>
void bind_filters(SeparationClass<T>& separation);

}  // namespace phasefast

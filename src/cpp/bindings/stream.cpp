// Each `process` returns None, having changed nothing, if an array is not as the stream takes it.
#include <atomic>

#include "bindings/bindings.hpp"
#include "bindings/stream_arrays.hpp"
#include "bindings/stream_output.hpp"
#include "stream/methods.hpp"
#include "stream/noise_tracker.hpp"

namespace phasefast {
namespace {

/// Owns a stream, and lets one call at a time use it.
template <class Engine>
class Guarded {
 public:
  explicit Guarded(std::unique_ptr<Engine> engine) : engine_(std::move(engine)) {}

  class Turn {
   public:
    explicit Turn(Guarded& owner) : owner_(owner) {
      if (owner.busy_.exchange(true, std::memory_order_acquire)) {
        throw std::runtime_error(
            "the stream is in use by another call; a stream serves one thread at a time");
      }
    }
    ~Turn() { owner_.busy_.store(false, std::memory_order_release); }
    Turn(const Turn&) = delete;

    Engine* operator->() const noexcept { return owner_.engine_.get(); }

   private:
    Guarded& owner_;
  };

  Index taken() { return Turn(*this)->taken(); }
  void reset() { Turn(*this)->reset(); }

 protected:
  std::unique_ptr<Engine> engine_;

 private:
  std::atomic<bool> busy_ = false;
};

/// 0 stands for one channel, in arrays that have no axis for it.
Index channel_count(Index channels) {
  return std::max<Index>(as_count(channels), 1);
}

/// The sources that are given, and the residual.
template <class T>
Index source_count(Index given, bool residual, const Method<T>& method) {
  require(as_count(given, 1) + residual >= 2 || !method.sums_to_mixture, "two sources or more");
  return given + residual;
}

template <class T>
void require_separable(const Framing<T>& framing) {
  require_inverse(framing);
  require(framing.padding == Padding::zeros, "a framing that is centred, with zeros");
}

template <class T>
TrackerSettings<T> tracker_settings(double sample_rate, Index hop_length) {
  require(sample_rate >= 1 && sample_rate <= 1e9 && hop_length >= 1, "a sample rate and a hop");
  return {sample_rate, hop_length};
}

/// A block of an audio callback keeps the GIL, since getting it back could take longer than the
/// block lasts. Only a longer one lets other threads run.
template <class Work>
void run_block(Index samples, const Work& work) {
  if (samples <= 1 << 15) return work();
  const py::gil_scoped_release no_gil;
  work();
}

template <class T>
class BoundStft : public Guarded<StftStream<T>> {
  using Turn = typename BoundStft::Turn;

 public:
  BoundStft(const Framing<T>& framing, Index channels, T limit)
      : BoundStft::Guarded(StftStream<T>::make(framing, channel_count(channels))),
        arrays_({.channels = channels}, framing.bins, limit) {}

  py::object process(py::handle samples) {
    const Turn stream(*this);
    const auto block = arrays_.input_block(samples);
    if (!block) return py::none();
    const auto result = arrays_.new_frames(stream->frames_from(block->length));
    run_block(block->length, [&] { stream->process(*block, result.second); });
    return result.first;
  }

  py::object flush() {
    const Turn stream(*this);
    const auto [array, frames] = arrays_.new_frames(stream->frames_left());
    stream->flush(frames);
    return array;
  }

 private:
  StreamArrays<T> arrays_;
};

template <class T>
class BoundSynthesis : public Guarded<SynthesisStream<T>> {
  using Turn = typename BoundSynthesis::Turn;

 public:
  /// With no sources and no method, an inverse STFT.
  BoundSynthesis(const Framing<T>& framing, Index channels, T limit, Index sources, bool residual,
                 const Method<T>* method)
      : BoundSynthesis::Guarded(make(framing, channel_count(channels), sources, residual, method)),
        framing_(framing),
        separates_(method != nullptr),
        mixture_({.channels = channels}, framing.bins, limit),
        given_({as_count(sources), channels}, framing.bins, limit),
        output_({separates_ ? sources + residual : 0, channels}, framing.bins, limit) {}

  py::object process(py::handle mixture_frames, py::handle source_frames) {
    const Turn stream(*this);
    const auto frames = mixture_.input_frames(mixture_frames, false);
    const auto sources = separates_ ? given_.input_frames(source_frames, true) : frames;
    if (!frames || !sources || frames->count != sources->count) return py::none();
    const auto result = output_.new_block(stream->samples_from(frames->count));
    run_block(result.second.length, [&] { stream->process(*frames, *sources, result.second); });
    return result.first;
  }

  py::object flush(std::optional<Index> length) {
    const Turn stream(*this);
    const Index total = length.value_or(framing_.shortest_length(stream->taken()));
    if (total < stream->given()) {
      throw py::value_error("length=" + std::to_string(total) + " is less than the " +
                            std::to_string(stream->given()) + " samples already returned; it " +
                            "is the length of the whole signal");
    }
    const auto [array, samples] = output_.new_block(total - stream->given());
    stream->flush(samples);
    return array;
  }

 private:
  static auto make(const Framing<T>& framing, Index channels, Index sources, bool residual,
                   const Method<T>* method) {
    require_inverse(framing);
    if (method == nullptr) return SynthesisStream<T>::inverse(framing, channels);
    return SynthesisStream<T>::separating(
        framing, channels, source_count(sources, residual, *method), residual, *method);
  }

  const Framing<T>& framing_;
  bool separates_;
  StreamArrays<T> mixture_, given_, output_;
};

template <class T>
class BoundSeparator : public Guarded<SeparatorStream<T>> {
  using Turn = typename BoundSeparator::Turn;

 public:
  BoundSeparator(const Framing<T>& framing, Index channels, T limit, Index sources, bool residual,
                 const Method<T>& method, Index frames_per_call, Index estimator_delay)
      : BoundSeparator::Guarded(make(framing, channel_count(channels), sources, residual, method,
                                     {as_count(frames_per_call, 1), as_count(estimator_delay)})),
        frames_per_call_(frames_per_call),
        mixture_({.channels = channels}, framing.bins, limit),
        given_({sources, channels}, framing.bins, limit),
        output_({sources + residual, channels}) {}

  Index latency() const noexcept { return this->engine_->latency(); }

  py::object process(py::handle samples, py::handle out, py::handle estimator, py::handle conform) {
    const Turn stream(*this);
    const auto block = mixture_.input_block(samples);
    if (!block) return py::none();
    const auto target = output_.target(out, samples, *block);
    if (!target) return py::none();
    bool loud = (loud_ && stream->taken() > 0) || mixture_.too_loud_for_float32(*block);
    output_.require_room(*target, loud);  // before the estimator moves on
    const auto estimates =
        estimate(stream, *block, stream->calls_from(block->length), estimator, conform);
    loud |= given_.too_loud_for_float32(estimates.second);
    output_.require_room(*target, loud);
    loud_ = loud;
    run_block(block->length, [&] { stream->process(*block, estimates.second, target->block); });
    return output_.deliver(*target);
  }

  py::object flush(py::handle estimator, py::handle conform) {
    const Turn stream(*this);
    const auto target = output_.new_target(stream->latency());
    const auto estimates = estimate(stream, {}, stream->calls_left(), estimator, conform);
    stream->flush(estimates.second, target.block);
    return target.array;
  }

 private:
  static auto make(const Framing<T>& framing, Index channels, Index sources, bool residual,
                   const Method<T>& method, Schedule schedule) {
    require_separable(framing);
    return SeparatorStream<T>::make(framing, channels, source_count(sources, residual, method),
                                    residual, method, schedule);
  }

  /// Makes the calls that are due, and copies the answers: an estimator may reuse its array.
  /// `conform(answer, is_complex)` converts one that does not fit, or raises.
  std::pair<py::object, FrameBlock<T>> estimate(const Turn& stream, Block<const T> block,
                                                Index calls, py::handle estimator,
                                                py::handle conform) {
    std::pair<py::object, FrameBlock<T>> joined;
    for (Index call = 0; call < calls; ++call) {
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
      const auto [array, frames] = mixture_.new_frames(frames_per_call_);
      stream->frames_for(block, call, frames);
      py::object answer = estimator(array);
      const auto take = [&] {
        const auto given = given_.input_frames(answer, true);
        const bool fits = given && given->count == frames_per_call_ &&
                          (call == 0 || given->is_complex == joined.second.is_complex);
        return fits ? given : std::nullopt;
      };
      auto given = take();
      if (!given) {
        answer = conform(answer, call == 0 ? py::none() : py::cast(joined.second.is_complex));
        require((given = take()).has_value(), "estimates that fit");
      }
      if (call == 0) joined = given_.new_frames(calls * frames_per_call_, given->is_complex);
      given_.copy(*given, joined.second, call * frames_per_call_);
    }
    return joined;
  }

  Index frames_per_call_;
  StreamArrays<T> mixture_, given_;
  StreamOutput<T> output_;
  bool loud_ = false;
};

template <class T, class Engine>
class BoundFilter : public Guarded<Engine> {
  using Turn = typename BoundFilter::Turn;

 public:
  BoundFilter(std::unique_ptr<Engine> engine, Index channels, T limit)
      : BoundFilter::Guarded(std::move(engine)),
        arrays_({.channels = channels}, 0, limit),
        output_({.channels = channels}) {}

  Index latency() const noexcept { return this->engine_->latency(); }

  py::object process(py::handle samples, py::handle out) {
    const Turn stream(*this);
    const auto block = arrays_.input_block(samples);
    if (!block) return py::none();
    const auto target = output_.target(out, samples, *block);
    if (!target) return py::none();
    const bool loud = (loud_ && stream->taken() > 0) || arrays_.too_loud_for_float32(*block);
    output_.require_room(*target, loud);
    loud_ = loud;
    run_block(block->length, [&] { stream->process(*block, target->block); });
    return output_.deliver(*target);
  }

  py::object flush() {
    const Turn stream(*this);
    const auto [array, samples] = arrays_.new_block(stream->latency());
    stream->flush(samples);
    return array;
  }

 private:
  StreamArrays<T> arrays_;
  StreamOutput<T> output_;
  bool loud_ = false;
};

template <class T>
class BoundRotator : public BoundFilter<T, RotatorStream<T>> {
 public:
  BoundRotator(const py::array& taps, Index channels, T limit, Index glide)
      : BoundRotator::BoundFilter(make(as_span<const double>(taps), channel_count(channels), glide),
                                  channels, limit) {}

  void set_angle(double radians) noexcept { this->engine_->set_angle(radians); }

 private:
  static auto make(std::span<const double> taps, Index channels, Index glide) {
    require(taps.size() % 2 == 1 && glide >= 1, "an odd number of taps, and a glide");
    return RotatorStream<T>::make(taps, channels, glide);
  }
};

template <class T>
class BoundDenoiser : public BoundFilter<T, DenoiserStream<T>> {
 public:
  /// `floor` is `(channels, bins)`.
  BoundDenoiser(const Framing<T>& framing, Index channels, T limit, double sample_rate,
                T least_gain, bool look_ahead, const std::optional<py::array>& floor)
      : BoundDenoiser::BoundFilter(
            make(framing, channel_count(channels), sample_rate, least_gain, look_ahead, floor),
            channels, limit) {}

 private:
  static auto make(const Framing<T>& framing, Index channels, double sample_rate, T least_gain,
                   bool look_ahead, const std::optional<py::array>& floor) {
    require_separable(framing);
    auto settings = tracker_settings<T>(sample_rate, framing.hop_length);
    settings.least_gain = least_gain;
    settings.look_ahead = look_ahead;
    if (floor) {
      settings.known_floor = as_signals<const T>(*floor);
      require(settings.known_floor.rows == channels && settings.known_floor.length == framing.bins,
              "a floor for each channel and bin");
    }
    return DenoiserStream<T>::make(framing, channels, settings);
  }
};

/// An estimator, not a stream: it has no `flush`.
template <class T>
class BoundNoiseTracker : public Guarded<NoiseTracker<T>> {
  using Turn = typename BoundNoiseTracker::Turn;

 public:
  BoundNoiseTracker(Index channels, Index bins, T limit, double sample_rate, Index hop_length)
      : BoundNoiseTracker::Guarded(
            std::make_unique<NoiseTracker<T>>(channel_count(channels), as_count(bins, 1),
                                              tracker_settings<T>(sample_rate, hop_length))),
        mixture_({.channels = channels}, bins, limit),
        sources_({2, channels}, bins, limit) {}

  py::object process(py::handle mixture_frames) {
    const Turn tracker(*this);
    const auto frames = mixture_.input_frames(mixture_frames, false);
    if (!frames) return py::none();
    const auto [array, magnitudes] = sources_.new_frames(frames->count, false);
    tracker->process(*frames, magnitudes);
    return array;
  }

  py::array state() {
    const Turn tracker(*this);
    const py::array_t<T> state({tracker->state_rows(), tracker->state_columns()});
    tracker->save(as_signals<T>(state));
    return state;
  }

  void restore(const py::array& state, Index taken) {
    const Turn tracker(*this);
    const auto rows = as_signals<const T>(state);
    require(rows.rows == tracker->state_rows() && rows.length == tracker->state_columns(),
            "the state of a tracker of this shape");
    require(taken >= 0 && taken <= Index{1} << 62, "a number of frames");
    tracker->restore(rows, taken);
  }

 private:
  StreamArrays<T> mixture_, sources_;
};

template <class Bound>
py::class_<Bound> stream_class(py::module_& module, const char* name) {
  return py::class_<Bound>(module, name, py::module_local())
      .def("process", &Bound::process)
      .def("reset", [](Bound& stream) { stream.reset(); })
      .def("taken", [](Bound& stream) { return stream.taken(); });
}

}  // namespace

template <class T>
void bind_stream(py::module_& module) {
  py::class_<Method<T>>(module, "Method", py::module_local());
  module.def("online_misi_method",
             [](Index lookahead, Index n_iter, bool sinusoidal, bool classic) {
               require(n_iter >= 0, "a number of iterations");
               return Methods<T>::online_misi({as_count(lookahead), n_iter, sinusoidal, classic});
             });
  module.def("own_output_method", &Methods<T>::own_output);
  module.def("wiener_method", &Methods<T>::wiener);
  module.def("anisotropic_wiener_method", [](double mean, double relation) {
    return Methods<T>::anisotropic_wiener({mean, relation});
  });
  module.def("pu_iter_method", [](Index n_iter, int start, std::uint32_t seed) {
    require(n_iter >= 0, "a number of iterations");
    return Methods<T>::pu_iter({n_iter, PuIterStart{start}, seed});
  });

  const py::keep_alive<1, 2> framing_outlives_stream;
  stream_class<BoundStft<T>>(module, "StftStream")
      .def("flush", &BoundStft<T>::flush)
      .def(py::init<const Framing<T>&, Index, T>(), framing_outlives_stream);
  stream_class<BoundSynthesis<T>>(module, "SynthesisStream")
      .def("flush", &BoundSynthesis<T>::flush)
      .def(py::init<const Framing<T>&, Index, T, Index, bool, const Method<T>*>(),
           framing_outlives_stream);
  stream_class<BoundSeparator<T>>(module, "SeparatorStream")
      .def("flush", &BoundSeparator<T>::flush)
      .def(py::init<const Framing<T>&, Index, T, Index, bool, const Method<T>&, Index, Index>(),
           framing_outlives_stream)
      .def("latency", &BoundSeparator<T>::latency);
  stream_class<BoundRotator<T>>(module, "RotatorStream")
      .def("flush", &BoundRotator<T>::flush)
      .def(py::init<const py::array&, Index, T, Index>())
      .def("latency", &BoundRotator<T>::latency)
      .def("set_angle", &BoundRotator<T>::set_angle);
  stream_class<BoundDenoiser<T>>(module, "DenoiserStream")
      .def("flush", &BoundDenoiser<T>::flush)
      .def(
          py::init<const Framing<T>&, Index, T, double, T, bool, const std::optional<py::array>&>(),
          framing_outlives_stream)
      .def("latency", &BoundDenoiser<T>::latency);
  stream_class<BoundNoiseTracker<T>>(module, "NoiseTracker")
      .def(py::init<Index, Index, T, double, Index>())
      .def("state", &BoundNoiseTracker<T>::state)
      .def("restore", &BoundNoiseTracker<T>::restore);
}

template void bind_stream<float>(py::module_&);
template void bind_stream<double>(py::module_&);

}  // namespace phasefast

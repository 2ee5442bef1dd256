#include "nmf/updates.hpp"

#include "nmf/products.hpp"

namespace phasefast {
namespace {

template <class T>
void rescale_row(T* values, const T* descent, const T* ascent, Index size, bool root,
                 T floor) noexcept {
  using V = Vec<T>;
  for_each_vector<T>(size, [=](Index i, Index n) PF_LAMBDA {
    const V value = load(values + i, n), divisor = load(ascent + i, n);
    V step = select(divisor > V(0), load(descent + i, n) / divisor, V(1));
    if (root) step = sqrt(step);
    store(values + i, select(value > V(0), max(value * step, V(floor)), value), n);
  });
}

/// V ~ H W. The gradient in either factor is the other one times that in the model H W, which is
/// made a block at a time and never leaves the cache. For the Euclidean distance a Gram matrix
/// stands in for the model. No sum crosses two tasks, so threads change no result.
template <class T>
class Updates {
  using V = Vec<T>;

  // Blocks that fit the first-level cache: a few long rows for H, and a narrow strip for W.
  static constexpr Index short_side = 12, long_side = 2048 / sizeof(T);
  static constexpr Index strip_height = 48, strip_width = padded<T>(tile_width<T> * lanes<V>);

  // A bin costs a product for each component and about 8 more; 32 of those cost a transformed
  // sample.
  static constexpr Index products_beside_components = 8, products_per_sample = 32;

 public:
  Updates(Job& job, const Factorization<T>& problem)
      : job_(job),
        problem_(problem),
        frames_(problem.target.rows),
        bins_(problem.target.length),
        count_(problem.templates.rows),
        threads_(job.threads_for(double(frames_) * bins_ * (count_ + products_beside_components) /
                                 products_per_sample)),
        target_(frames_, bins_),
        activations_(frames_, count_),
        templates_(round_up(count_, tile_width<T>), bins_),
        v_(whole(target_)),
        h_(whole(activations_)),
        w_(whole(templates_)),
        ascents_(problem.beta == 2 ? count_ : 1, count_) {
    for (Index t = 0; t < frames_; ++t) std::ranges::copy(problem.target[t], v_[t]);
    for (Index t = 0; t < frames_; ++t) std::ranges::copy(problem.activations[t], h_[t]);
    for (Index k = 0; k < count_; ++k) std::ranges::copy(problem.templates[k], w_[k]);
  }

  void run(Index n_iter) {
    // With no template to learn, a block of frames takes all its iterations at once.
    const bool learns = problem_.fixed < count_;
    if (!learns) update_activations(n_iter);
    for (Index i = 0; learns && i < n_iter; ++i) {
      update_activations(1);
      update_templates();
    }
    for (Index t = 0; t < frames_; ++t) std::copy_n(h_[t], count_, problem_.activations[t].data());
    for (Index k = problem_.fixed; k < count_; ++k) {
      std::copy_n(w_[k], bins_, problem_.templates[k].data());
    }
  }

 private:
  /// The negative and the positive part of a gradient.
  struct Parts {
    Parts(Index rows, Index columns)
        : storage(2 * rows, columns), descent(whole(storage)), ascent(descent.from(rows)) {}

    Rows<T> storage;
    Submatrix<T> descent, ascent;
  };

  /// Of the gradient in the model, from frame `t` and bin `f` on. Returns the negative part, which
  /// for the Euclidean distance is the target itself. Only Itakura-Saito needs the positive part:
  /// Kullback-Leibler's is all ones. `ahead` is the offset of the next such block.
  Submatrix<T> split_gradient(Index t, Index frames, Index f, Index bins, Index ahead,
                              const Parts& parts) const noexcept {
    if (problem_.beta == 2) return v_.from(t, f);
    const V offset(problem_.offset);
    const auto for_each_value = [&](const auto& step) PF_LAMBDA {
      for (Index i = 0; i < frames; ++i) {
        T *target = v_[t + i] + f, *descent = parts.descent[i], *ascent = parts.ascent[i];
        for (Index k = 0; k < bins; k += lanes<V>) {
          prefetch(target, ahead + k, 1);
          step(load(target + k), descent + k, ascent + k);
        }
      }
      return parts.descent;
    };
    multiply<Product::assign>(h_.from(t), w_.from(0, f), parts.descent, frames, count_, bins);
    if (problem_.beta == 1) {
      return for_each_value([=](V target, T* model, T*)
                                PF_LAMBDA { store(model, target / (load(model) + offset)); });
    }
    return for_each_value([=](V target, T* model, T* ascent) PF_LAMBDA {
      const V inverse = T{1} / (load(model) + offset);
      store(model, target * inverse * inverse);
      store(ascent, inverse);
    });
  }

  void update_activations(Index n_iter) {
    const int beta = problem_.beta;
    const Submatrix<T> ascents = whole(ascents_);
    job_.run(1, 1, [&](Tasks&) {
      ascents_.clear();
      if (beta == 2) add_dots(w_, w_, ascents, count_, bins_, count_);
      for (Index k = 0; beta == 1 && k < count_; ++k) {
        V sum(T{0});
        for (Index f = 0; f < bins_; f += lanes<V>) sum += load(w_[k] + f);
        ascents[0][k] = xsimd::reduce_add(sum);
      }
    });
    const Index chunks = std::max<Index>(bins_ / long_side, 1);
    job_.run(threads_, ceil_div(frames_, short_side), [&](Tasks& tasks) {
      const Index height = std::min(short_side, frames_);
      Parts model(height, std::min(bins_, 2 * long_side)), sums(height, count_);
      const auto sum_gradient = [&](Index t, Index frames) {
        sums.storage.clear();
        for (Index chunk = 0, f = 0; chunk < chunks; ++chunk, f += long_side) {
          const bool last = chunk + 1 == chunks;
          const Index bins = last ? bins_ - f : long_side;
          const Index ahead = last ? frames * v_.stride - f : bins;
          const Submatrix<T> descent = split_gradient(t, frames, f, bins, ahead, model);
          add_dots(descent, w_.from(0, f), sums.descent, frames, bins, count_);
          if (beta == 0) add_dots(model.ascent, w_.from(0, f), sums.ascent, frames, bins, count_);
        }
      };
      while (const auto task = tasks.next()) {
        const Index t = *task * short_side, frames = std::min(short_side, frames_ - t);
        for (Index i = 0; i < n_iter; ++i) {
          if (i > 0) job_.checkpoint();
          if (i == 0 || beta < 2) sum_gradient(t, frames);
          if (beta == 2) {
            multiply<Product::assign>(h_.from(t), ascents, sums.ascent, frames, count_, count_);
          }
          for (Index j = 0; j < frames; ++j) {
            rescale(h_[t + j], sums.descent[j], beta == 1 ? ascents[0] : sums.ascent[j], count_);
          }
        }
      }
    });
  }

  void update_templates() {
    const int beta = problem_.beta;
    const Index fixed = problem_.fixed, free = count_ - fixed;
    const Submatrix<T> ascents = whole(ascents_), h = h_.from(0, fixed);
    job_.run(1, 1, [&](Tasks&) {
      ascents_.clear();
      if (beta == 2) multiply<Product::add_transposed>(h, h_, ascents, free, frames_, count_);
      for (Index k = 0; beta == 1 && k < count_; k += lanes<V>) {
        V sum(T{0});
        for (Index t = 0; t < frames_; ++t) sum += load(h_[t] + k);
        store(ascents[0] + k, sum);
      }
    });
    const Index strips = std::max<Index>(bins_ / strip_width, 1);
    job_.run(threads_, strips, [&](Tasks& tasks) {
      const Index widest = bins_ - (strips - 1) * strip_width;
      Parts model(strip_height, widest), sums(free, widest);
      while (const auto strip = tasks.next()) {
        const Index f = *strip * strip_width, bins = *strip + 1 < strips ? strip_width : widest;
        sums.storage.clear();
        for (Index t = 0; t < frames_; t += strip_height) {
          const Index frames = std::min(strip_height, frames_ - t);
          const auto add = [&](Submatrix<T> part, Submatrix<T> sum) {
            multiply<Product::add_transposed>(h.from(t), part, sum, free, frames, bins);
          };
          const Index ahead = frames * v_.stride;
          add(split_gradient(t, frames, f, bins, ahead, model), sums.descent);
          if (beta == 0) add(model.ascent, sums.ascent);
          if (t % (64 * strip_height) == 0) job_.checkpoint();
        }
        if (beta == 2) {
          multiply<Product::assign>(ascents, w_.from(0, f), sums.ascent, free, count_, bins);
        }
        for (Index k = 0; k < free; ++k) {
          if (beta == 1) std::fill_n(sums.ascent[k], bins, ascents[0][fixed + k]);
          rescale(w_[fixed + k] + f, sums.descent[k], sums.ascent[k], bins);
        }
      }
    });
  }

  void rescale(T* values, const T* descent, const T* ascent, Index size) const noexcept {
    rescale_row(values, descent, ascent, size, problem_.beta == 0, problem_.floor);
  }

  Job& job_;
  const Factorization<T>& problem_;
  Index frames_, bins_, count_;
  int threads_;
  // Copies whose rows are aligned, and do not all fall in a few sets of the cache.
  Rows<T> target_, activations_, templates_;
  Submatrix<T> v_, h_, w_;
  /// What gives the gradient's positive part: the other factor's Gram matrix, or else its sums.
  Rows<T> ascents_;
};

}  // namespace

template <class T>
void nmf_rescale(Job& job, Signals<T> factor, Signals<const T> descent, Signals<const T> ascent,
                 bool root, T floor) {
  // On one thread: the rows are in its cache, and take less time than starting another.
  job.run(1, 1, [&](Tasks&) {
    for (Index row = 0; row < factor.rows; ++row) {
      rescale_row(factor[row].data(), descent[row].data(), ascent[row].data(), factor.length, root,
                  floor);
    }
  });
}

template <class T>
void nmf_fit(Job& job, const Factorization<T>& problem, Index n_iter) {
  Updates<T>(job, problem).run(n_iter);
}

#define PF_INSTANTIATE(T)                                                                   \
  template void nmf_rescale(Job&, Signals<T>, Signals<const T>, Signals<const T>, bool, T); \
  template void nmf_fit(Job&, const Factorization<T>&, Index);
PF_INSTANTIATE(float)
PF_INSTANTIATE(double)
#undef PF_INSTANTIATE

}  // namespace phasefast

#include "frames/method.hpp"

namespace phasefast {

// The build writes this list, with `PF_LISTED(NAME)` for each file in methods/.
#define PF_LISTED(name) \
  template <class T>    \
  Method<T> name##_method(const Framing<T>&, Index channels, const Settings&);
#include "methods.inc"
#undef PF_LISTED

template <class T>
Method<T> method_named(std::string_view name, const Framing<T>& framing, Index channels,
                       const Settings& settings) {
  require(channels >= 1 && channels <= max_count, "some channels");
  require(framing.can_overlap_add(), "a hop no longer than the window");
#define PF_LISTED(listed) \
  if (name == #listed) return listed##_method<T>(framing, channels, settings);
#include "methods.inc"
#undef PF_LISTED
  throw std::invalid_argument("the kernel has no method named " + std::string(name));
}

template Method<float> method_named(std::string_view, const Framing<float>&, Index,
                                    const Settings&);
template Method<double> method_named(std::string_view, const Framing<double>&, Index,
                                     const Settings&);

}  // namespace phasefast

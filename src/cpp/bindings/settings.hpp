// Lets a binding take `Settings`, for which Python passes a `NamedTuple` or a tuple of them.
#pragma once

#include <pybind11/numpy.h>

#include "runtime/settings.hpp"

template <>
struct pybind11::detail::type_caster<phasefast::Settings> {
  PYBIND11_TYPE_CASTER(phasefast::Settings, const_name("tuple"));

  bool load(handle source, bool convert) {
    if (!isinstance<tuple>(source)) return false;
    const auto fields = reinterpret_borrow<tuple>(source);
    const tuple names = getattr(source, "_fields", tuple());
    for (std::size_t i = 0; i < fields.size(); ++i) {
      const object field = fields[i];
      if (isinstance<tuple>(field) ? !load(field, convert) : !add(names, i, field)) return false;
    }
    return true;
  }

 private:
  bool add(const tuple& names, std::size_t i, handle field) {
    if (i >= names.size()) return false;
    std::vector<double> values;
    if (PyFloat_Check(field.ptr()) || PyLong_Check(field.ptr())) {
      values = {field.cast<double>()};
    } else if (!field.is_none()) {
      const auto all = array_t<double, array::c_style>::ensure(field);
      if (!all) return false;
      values.assign(all.data(), all.data() + all.size());
    }
    value.add(names[i].cast<std::string>(), std::move(values));
    return true;
  }
};

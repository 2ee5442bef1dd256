// What an iterative method tells its caller.
#pragma once

#include <functional>

#include "runtime/buffer.hpp"

namespace phasefast {

/// Takes an iteration's number, from 0, and the spectral convergence of the estimate that it starts
/// from. If this is empty, the loss is not computed.
using Progress = std::function<void(Index iteration, double loss)>;

}  // namespace phasefast

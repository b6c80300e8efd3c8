#pragma once

// The whole public API.

#include "weir/batch.hpp"
#include "weir/builder.hpp"
#include "weir/catalog.hpp"
#include "weir/compiler.hpp"
#include "weir/custom.hpp"
#include "weir/engine.hpp"
#include "weir/error.hpp"
#include "weir/formulas.hpp"
#include "weir/limits.hpp"
#include "weir/metrics.hpp"
#include "weir/pipe.hpp"
#include "weir/program.hpp"
#include "weir/results.hpp"
#include "weir/runtime.hpp"
#include "weir/schema.hpp"
#include "weir/snapshot.hpp"
#include "weir/tiles.hpp"
#include "weir/token_bucket.hpp"

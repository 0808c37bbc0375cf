#pragma once

#include <restride/any_view.hpp>
#include <restride/array.hpp>
#include <restride/array_file.hpp>
#include <restride/copy.hpp>
#include <restride/device.hpp>
#include <restride/dims.hpp>
#include <restride/dtype.hpp>
#include <restride/error.hpp>
#include <restride/layout.hpp>
#include <restride/npy.hpp>
#include <restride/stream.hpp>
#include <restride/version.hpp>
#include <restride/view.hpp>

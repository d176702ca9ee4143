#include "kernels/lanes.hpp"

//! JIT logs of OpenJ9 and HotSpot.

//! The parts of a class that only a class file needs, loaders, class data sharing and counters.

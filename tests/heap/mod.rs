//! Heap spaces, histograms, objects and the object graph.

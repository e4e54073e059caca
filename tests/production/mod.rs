//! Containers, foreign cores, snapshots, diffs and the doctor.

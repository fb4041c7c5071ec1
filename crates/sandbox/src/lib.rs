//! Runs a process tree confined, bounded and killable.

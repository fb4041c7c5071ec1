//! Chooses the smallest moves that clear findings, and judges the result.

//! Every renderer, on the same few samples.

mod formats;
mod samples;
mod untrusted;

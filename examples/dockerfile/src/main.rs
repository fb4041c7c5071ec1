//! `lockmend`, with one more plugin.

mod dockerfile;

fn main() -> std::process::ExitCode {
    lockmend::main([plugin_npm::plugin(), dockerfile::BaseImages.into()])
}

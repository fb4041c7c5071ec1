//! The `lockmend` command.

fn main() -> std::process::ExitCode {
    lockmend::main([plugin_npm::plugin(), plugin_cargo::plugin()])
}

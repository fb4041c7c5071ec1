//! The `lockmend-fleet` command.

fn main() -> std::process::ExitCode {
    fleet::cli::main()
}

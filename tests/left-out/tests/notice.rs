//! Says which tests a plain `cargo test` leaves out.

#![expect(clippy::print_stderr, reason = "that is all it is for")]

fn main() {
    if !cfg!(with_servers) {
        eprintln!(
            "\nLeft out: the tests of `checkpoints-postgres` and `fleet`, which need PostgreSQL and \
             Temporal.\nRun them with `cargo test --workspace --test servers`, as `.ci/run` does.\n"
        );
    }
}

//! The completion scripts and the manual page, made from the declared command line.

use std::io::Write as _;

use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;

use crate::console::Console;
use crate::error::Error;
use crate::exit::Exit;

pub(super) fn completions(
    console: &Console,
    mut cli: Command,
    shell: Shell,
) -> Result<Exit, Error> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut cli, "lockmend", &mut script);
    console.print_data(&script)?;
    Ok(Exit::Done)
}

/// One page, with a section for each command that has flags of its own.
pub(super) fn man(console: &Console, cli: &Command) -> Result<Exit, Error> {
    let mut page = Vec::new();
    Man::new(cli.clone()).render(&mut page)?;
    for command in cli.get_subcommands().filter(|command| command.get_arguments().next().is_some())
    {
        let mut options = Vec::new();
        Man::new(command.clone()).render_options_section(&mut options)?;
        writeln!(page, ".SH \"LOCKMEND {}\"", command.get_name().to_uppercase())?;
        page.extend(String::from_utf8_lossy(&options).replace(".SH ", ".SS ").bytes());
    }
    console.print_data(&page)?;
    Ok(Exit::Done)
}

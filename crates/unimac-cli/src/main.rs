//! The `unimac` command.

fn main() -> std::process::ExitCode {
    unimac_cli::main(std::env::args_os()).into()
}

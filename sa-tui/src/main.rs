fn main() -> std::process::ExitCode {
    sa_tui::run()
}

#[global_allocator]
static ALLOCATOR: sa_tui::Metered = sa_tui::Metered;

fn main() -> std::process::ExitCode {
    sa_tui::run()
}

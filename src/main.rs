#[global_allocator]
static ALLOCATOR: pahub_lts::memory::Inconclusive = pahub_lts::memory::Inconclusive;

fn main() -> std::process::ExitCode {
    pahub::run_command()
}

#[global_allocator]
static ALLOCATOR: pahub_base::memory::Inconclusive =
    pahub_base::memory::Inconclusive { clean_up: pahub_lts::try_remove_unfinished };

fn main() -> std::process::ExitCode {
    pahub::run_command()
}

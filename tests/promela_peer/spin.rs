//! Spin's verifier, with every reduction off.

use std::process::Command;

use crate::common::Folder;

/// The program `pan` in a folder. Making another replaces it.
pub struct Verifier<'f>(&'f Folder);

#[derive(Debug)]
pub struct Search {
    pub states: u64,
    pub errors: u64,
}

impl<'f> Verifier<'f> {
    /// Of the folder's `m.pml`. None if Spin refuses it.
    pub fn of(folder: &'f Folder, macros: &[&str], c_flags: &[&str]) -> Option<Verifier<'f>> {
        let made = folder.run(Command::new("spin").args(macros).args(["-o1", "-o2", "-o3", "-a", "m.pml"]));
        // Spin calls these errors, and then gives them a meaning.
        let tolerated = ["dubious use of 'else'", "placed incorrectly"];
        let is_error = |line: &str| {
            line.to_lowercase().contains("error") && !tolerated.iter().any(|text| line.contains(text))
        };
        if made.status != 0 || made.out.lines().any(is_error) {
            return None;
        }
        let flags = ["-w", "-DNOREDUCE", "-DXUSAFE", "-DMEMLIM=64", "-o", "pan", "pan.c"];
        folder.run(Command::new("tcc").args(c_flags).args(flags)).expect(0, &[]);
        Some(Verifier(folder))
    }

    /// None if the search was cut short, or did not start. An atomic run that goes round keeps it from ending.
    pub fn search(&self, flags: &[&str]) -> Option<Search> {
        let mut command = Command::new("timeout");
        let out = self.0.run(command.args(["20", "./pan", "-n", "-w14", "-m20000"]).args(flags)).out;
        if out.contains("too small") || out.contains("-DMEMLIM") {
            return None;
        }
        let errors = out.split_once("errors: ")?.1.split_whitespace().next()?.parse().ok()?;
        let states = out.split_once(" states, stored")?.0.split_whitespace().last()?.parse().ok()?;
        Some(Search { states, errors })
    }

    pub fn errors(&self, flags: &[&str]) -> Option<u64> {
        self.search(flags).map(|search| search.errors)
    }
}
